package words

import (
	"fmt"
	"strings"

	"github.com/stet/stet/prompt/history"
)

// ReadBack is the name of the tool that shows what was cut or cleared. Stored calls have it.
const ReadBack = "read_omitted_text"

// ReadBackTool returns that tool's definition.
func ReadBackTool() history.Tool {
	return history.Tool{
		Name: ReadBack,
		Description: "Shows a part of an earlier tool result, or of an earlier call's arguments, that was truncated or cleared " +
			"in this conversation. It reads a stored copy, and runs nothing.",
		Schema: `{"type":"object","properties":{"id":{"type":"string","description":"The id that the placeholder gives."},` +
			`"offset":{"type":"integer","description":"The first byte to show. The default is 0."},` +
			`"length":{"type":"integer","description":"How many bytes to show."}},"required":["id"]}`,
	}
}

// Answers of that tool. A host stores them as results.
const (
	NothingStored = "Nothing that you can read has this id. Give the id exactly as its placeholder does."
	BadRange      = `"offset" and "length" must be whole numbers, and the text has %d bytes.`
)

// PageHead goes before the bytes from start to end of a text of total bytes.
func PageHead(start, end, total int) string {
	if end == total {
		return fmt.Sprintf("[Bytes %d to %d, the end.]\n", start, end)
	}
	return fmt.Sprintf("[Bytes %d to %d of %d. The next offset is %[2]d.]\n", start, end, total)
}

// In the placeholders, id is what [ReadBack] takes, or "" if the model has no such tool.
// None suggests repeating the call, which may have been a command or an edit.

// ClearedResult replaces a result that a fold has cleared.
func ClearedResult(id string) string {
	return "[This old result was cleared to save space." + pointer(id, "") + "]"
}

// ClearedArgument replaces a long argument of a call that a fold has cleared.
func ClearedArgument(id string) string {
	return "[The call had the real value here. It was cleared later, to save space." + pointer(id, "") + "]"
}

// A Gap is the middle of a result, which was cut out.
type Gap struct {
	ID string
	// First and Last count the bytes that are shown, of Total.
	First, Last, Total int
	// Page is how many bytes the model should read at a time.
	Page int
	// Advice is the host's, and may be empty.
	Advice string
}

// Notice stands in the gap.
func (g Gap) Notice() string {
	next := pointer(g.ID, fmt.Sprintf(", offset %d, length %d", g.First, g.Page))
	if next == "" {
		next = " The same call would be cut the same way."
	}
	const notice = "\n\n[RESULT TRUNCATED: the first %d and the last %d of %d bytes are shown.%s]\n\n"
	return fmt.Sprintf(notice, g.First, g.Last, g.Total, strings.TrimRight(next+" "+g.Advice, " "))
}

func pointer(id, more string) string {
	if id == "" {
		return ""
	}
	return " To read it, use " + ReadBack + " with id " + id + more + "."
}
