package transport

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A stamp is a time, a date or an id. A system prompt in which only stamps change is
// still the same prompt. Any other number may be a rule, such as a limit on refunds.

// A systemPrompt is what remembering needs to know of one.
type systemPrompt struct {
	// sum digests the text less its stamps. It is stored, so a change to what
	// counts as a stamp costs conversations with such text their stored replies.
	sum digest.Sum
	// stamps digests the lines that have stamps.
	stamps digest.Sum
	lines  []stampedLine
}

// A stampedLine is a line with a stamp, or a sentence of a long line.
type stampedLine struct {
	// name is the same in each request, and unique.
	name, text string
	// literal is the JSON string that has the line, from start up to end.
	literal    jsonx.Span
	start, end int
}

// longLine is the size above which a line is appended by its sentences.
const longLine = 400

func (r *request) systemPrompt() systemPrompt {
	var s systemPrompt
	seen := map[string]int{}
	for b := range r.blocks {
		switch {
		case b.Section != wire.SectionSystem && b.Place.Member != "instructions":
		case b.Kind != history.KindText:
			s.sum = s.sum.Sum(contentSum(b.Value))
		default:
			// Text that is not cached gains nothing by standing still.
			s.read(literalOf(b.Span), !b.Uncached, seen)
		}
	}
	return s
}

// read takes in the text of a JSON string.
func (s *systemPrompt) read(literal jsonx.Span, cached bool, seen map[string]int) {
	if !literal.IsString() {
		return
	}
	decode := func(start, end int) string {
		raw := literal.Value[start:end]
		if strings.IndexByte(string(raw), '\\') < 0 {
			return string(raw)
		}
		return (`"` + raw + `"`).Str()
	}
	for start, end := range pieces(literal.Value, 1, len(literal.Value)-1, `\n`) {
		line := decode(start, end)
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "x-anthropic-billing-header:") {
			continue
		}
		masked := maskStamps(line)
		s.sum = s.sum.Text(masked)
		if masked == line {
			continue
		}
		s.stamps = s.stamps.Text(line)
		separator := `\n`
		if len(line) > longLine {
			separator = ". "
		}
		for start, end := range pieces(literal.Value, start, end, separator) {
			text := decode(start, end)
			name := maskStamps(text)
			if name == text || !cached {
				continue
			}
			name = clip.Ellipsis(strings.TrimSpace(name), 60)
			if seen[name]++; seen[name] > 1 {
				name = fmt.Sprintf("%s (%d)", name, seen[name])
			}
			s.lines = append(s.lines, stampedLine{name, text, literal, start, end})
		}
	}
}

// pieces splits a part of a JSON string at a separator, and never inside an escape.
func pieces(literal jsonx.Value, start, end int, separator string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := start; ; {
			n := strings.Index(string(literal[from:end]), separator)
			if n < 0 {
				yield(start, end)
				return
			}
			at := from + n
			from = at + len(separator)
			if escapes := at - len(strings.TrimRight(string(literal[:at]), `\`)); escapes%2 == 1 {
				continue
			}
			if !yield(start, at) {
				return
			}
			start = from
		}
	}
}

const (
	stampMask = "…"
	digits    = "0123456789"
)

var (
	// stampInWord matches a date, a time, a UUID, a long hexadecimal id, or an id such as req_011CSHoEeqs5.
	stampInWord = regexp.MustCompile(`(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\b\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\b\d\d?/\d\d?/\d\d)T?|` +
		`[0-2]?\d:[0-5]\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d|[aApP][mM])?|` +
		`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|\b[\da-f]{12,}\b|\b[a-z]+_[[:alnum:]]{12,}\b`)
	// dayOrYear matches a number that is part of a date if it stands beside a calendar word.
	dayOrYear     = regexp.MustCompile(`^(?:[0-3]?\d(?:st|nd|rd|th)?|(?:19|20)\d\d)$`)
	calendarWords = strings.Fields("January February March April May June July August September October November December " +
		"Monday Tuesday Wednesday Thursday Friday Saturday Sunday AM PM am pm 年 月 日")
)

// maskStamps returns line with a mask for each stamp.
func maskStamps(line string) string {
	if !strings.ContainsAny(line, digits) {
		return line
	}
	var out strings.Builder
	done := 0
	mask := func(start, end int, text string) {
		out.WriteString(line[done:start])
		out.WriteString(text)
		done = end
	}
	// A run is a series of stamps, small numbers and calendar words, as in "Saturday, 2 Jan 2027 09:00".
	var run struct {
		start, end       int
		calendar, number bool
		stamped          [][2]int
	}
	endRun := func() {
		if run.calendar && (run.number || len(run.stamped) > 0) {
			run.stamped = [][2]int{{run.start, run.end}}
		}
		for _, at := range run.stamped {
			mask(at[0], at[1], stampMask)
		}
		run.calendar, run.number, run.stamped, run.end = false, false, nil, 0
	}
	previous := ""
	for start, word := range wordsOf(line) {
		end, masked := start+len(word), maskWord(previous, word)
		previous = word
		switch {
		case masked != word && strings.Trim(masked, stampMask) == "":
			run.stamped = append(run.stamped, [2]int{start, end})
		case isCalendarWord(word):
			run.calendar = true
		case len(word) <= 4 && word[0] <= '9' && dayOrYear.MatchString(word):
			run.number = true
		default:
			endRun()
			if masked != word {
				mask(start, end, masked)
			}
			continue
		}
		if run.end == 0 {
			run.start = start
		}
		run.end = end
	}
	endRun()
	return out.String() + line[done:]
}

// maskWord masks the stamps in a word, or all of a word that the previous one calls an id.
func maskWord(previous, word string) string {
	if !strings.ContainsAny(word, digits) {
		return word
	}
	label := strings.ToLower(previous)
	if label == "id" || label == "timestamp" || strings.HasSuffix(label, "_id") || strings.HasSuffix(previous, "Id") {
		return stampMask
	}
	if len(word) < len("1/2/27") && !strings.Contains(word, ":") {
		return word
	}
	return stampInWord.ReplaceAllStringFunc(word, func(match string) string {
		if strings.Trim(match, digits) == "" || !strings.ContainsAny(match, digits) {
			return match // a plain number, or a plain name
		}
		return stampMask
	})
}

func isCalendarWord(word string) bool {
	return (word[0] < 'a' || len(word) <= len("Jan")) && slices.ContainsFunc(calendarWords, func(full string) bool {
		return word == full || len(word) == len("Jan") && strings.HasPrefix(full, word)
	})
}

// wordsOf yields each word with its offset. A word may hold the punctuation of a stamp,
// and each letter that is not ASCII is a word.
func wordsOf(line string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i, c := range line + " " {
			if c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c) || i > start && strings.ContainsRune(":./+_-", c)) {
				continue
			}
			if word := strings.TrimRight(line[start:i], ":.-"); word != "" && !yield(start, word) {
				return
			}
			if c > unicode.MaxASCII && unicode.IsLetter(c) && !yield(i, string(c)) {
				return
			}
			_, size := utf8.DecodeRuneInString(line[i:])
			start = i + size
		}
	}
}

// showLines puts back the text that the model first saw in each line, which shown has by name.
func (e *editor) showLines(lines []stampedLine, shown map[string]string) {
	for len(lines) > 0 {
		literal := lines[0].literal
		var edits []jsonx.Edit
		for ; len(lines) > 0 && lines[0].literal.At == literal.At; lines = lines[1:] {
			line := lines[0]
			if text, ok := shown[line.name]; ok && text != line.text {
				quoted := jsonx.Quote(text)
				old := jsonx.Span{Value: literal.Value[line.start:line.end], At: line.start}
				edits = append(edits, jsonx.Edit{Old: old, New: string(quoted[1 : len(quoted)-1])})
			}
		}
		if len(edits) > 0 {
			e.replace(literal, string(jsonx.Apply(literal.Value, edits)))
		}
	}
}
