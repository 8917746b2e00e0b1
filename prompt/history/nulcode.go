package history

import (
	"bytes"
	"strings"
)

// A NUL is stored as U+0001 and "0", and U+0001 as U+0001 and "1". JSON has one
// encoding for each of the two characters, so the code can be applied to JSON
// text, and it survives any column. An escaped backslash is passed over.

func hasNUL(data []byte) bool {
	return bytes.Contains(data, []byte(`\u0000`)) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\u0000`))
}

func codeNUL(data []byte) []byte {
	return []byte(strings.NewReplacer(`\\`, `\\`, `\u0000`, `\u00010`, `\u0001`, `\u00011`).Replace(string(data)))
}

func decodeNUL(data []byte) []byte {
	return []byte(strings.NewReplacer(`\\`, `\\`, `\u00010`, `\u0000`, `\u00011`, `\u0001`).Replace(string(data)))
}
