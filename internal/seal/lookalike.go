package seal

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stet/stet/internal/le64"
)

// What fold returns for characters that are not part of a name.
const (
	other  = 0 // ends a name
	filler = 1 // could be read past: space, _, -, accents and invisible characters
)

// Characters that a reader could take for < > / and ".
const (
	openers = "<˂ᐸ‹≺\u2329⟨❬❮❰⧼\u3008﹤＜"
	closers = ">˃ᐳ›≻\u232a⟩❭❯❱⧽\u3009﹥＞"
	slashes = "/⁄∕╱⧸／"
	quotes  = "\"“”„‟″＂"
)

// homoglyphs lists each Latin letter and then the letters that resemble it.
const homoglyphs = "aаАαΑɑᴀàáâãäå bвВΒЬʙ cсСϲϹᴄç dԁᴅ eеЕεΕёᴇℯèéêë fꜰ gɡԍɢℊ" +
	"hһНΗʜℎ iіІιΙıİɪìíîï jјЈᴊ kкКκΚKᴋ lӏӀʟℓ mмМΜᴍ nηΝпոɴñ" +
	"oоОοΟօᴏℴòóôõö pрРρΡᴘ qԛ rгʀ sѕЅſꜱšś tтТτΤᴛ uυսᴜùúûü" +
	"vνѵᴠ wԝѡᴡ xхХχΧ yуУγΥʏýÿ zΖᴢ"

var openerRunes = []rune(openers)

func isOpener(r rune) bool { return r == '<' || r >= utf8.RuneSelf && slices.Contains(openerRunes, r) }
func isQuote(r rune) bool  { return strings.ContainsRune(quotes, r) }

// openersIn yields the index of each opening bracket in s.
func openersIn(s string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(s); i++ {
			end := len(s)
			if n := strings.IndexByte(s[i:], '<'); n >= 0 {
				end = i + n
			}
			for i += asciiRun(s[i:end]); i < end; i += asciiRun(s[i:end]) {
				r, size := utf8.DecodeRuneInString(s[i:end])
				if isOpener(r) && !yield(i) {
					return
				}
				i += size
			}
			if end < len(s) && !yield(end) {
				return
			}
		}
	}
}

// asciiRun returns the length of the ASCII prefix of s.
func asciiRun(s string) int {
	const highBits = 0x8080808080808080
	rest := s
	for len(rest) >= 32 && (le64.Load(rest[:8])|le64.Load(rest[8:16])|le64.Load(rest[16:24])|le64.Load(rest[24:32]))&highBits == 0 {
		rest = rest[32:]
	}
	for len(rest) >= 8 && le64.Load(rest[:8])&highBits == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}

// The characters below are listed, not taken from package unicode, because its
// tables grow and a stored conversation must be escaped alike by every release.

func isSpace(r rune) bool {
	return r == ' ' || '\t' <= r && r <= '\r' || r >= utf8.RuneSelf &&
		('\u2000' <= r && r <= '\u200a' || strings.ContainsRune("\u0085\u00a0\u1680\u2028\u2029\u202f\u205f\u3000", r))
}

// fillers are ranges of controls, accents, dashes and invisible characters, in order.
var fillers = [][2]rune{
	{0x80, 0x9f}, {0xad, 0xad}, {0x2cd, 0x2cd}, {0x300, 0x36f}, {0x483, 0x489}, {0x61c, 0x61c}, {0x115f, 0x1160}, {0x17b4, 0x17b5},
	{0x180b, 0x180f}, {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x2017}, {0x202a, 0x202e}, {0x203f, 0x2040},
	{0x2054, 0x2054}, {0x2060, 0x206f}, {0x20d0, 0x20ff}, {0x2212, 0x2212}, {0x2581, 0x2581}, {0x2800, 0x2800}, {0x3164, 0x3164},
	{0xfe00, 0xfe0f}, {0xfe20, 0xfe34}, {0xfe4d, 0xfe4f}, {0xfe58, 0xfe58}, {0xfe63, 0xfe63}, {0xfeff, 0xfeff},
	{0xffa0, 0xffa0}, {0xfff0, 0xfffb}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
}

func isFiller(r rune) bool {
	i := slices.IndexFunc(fillers, func(span [2]rune) bool { return r <= span[1] })
	return i >= 0 && r >= fillers[i][0]
}

// foldASCII also merges the letters and digits that resemble each other.
var foldASCII = func() (table [utf8.RuneSelf]byte) {
	for c := range byte(utf8.RuneSelf) {
		switch lower := byte(unicode.ToLower(rune(c))); {
		case lower == 'l' || c == '1':
			table[c] = 'i'
		case c == '0':
			table[c] = 'o'
		case 'a' <= lower && lower <= 'z', '2' <= c && c <= '9', c == '>', c == '/':
			table[c] = lower
		case c <= ' ' || c == '_' || c == '-' || c == 0x7f:
			table[c] = filler
		}
	}
	return table
}()

// fold returns the lower-case letter, digit, > or / that r could be read as.
func fold(r rune) byte {
	if r < utf8.RuneSelf {
		return foldASCII[r&0x7f]
	}
	return foldUnicode(r)
}

func foldUnicode(r rune) byte {
	switch {
	case '！' <= r && r <= '～': // full-width ASCII
		return foldASCII[r-'！'+'!']
	case '𝐀' <= r && r <= '𝚣': // mathematical alphabets
		return foldASCII['a'+(r-'𝐀')%26]
	case 'Ⓐ' <= r && r <= 'ⓩ':
		return foldASCII['a'+(r-'Ⓐ')%26]
	case isSpace(r) || isFiller(r):
		return filler
	case strings.ContainsRune(closers, r):
		return '>'
	case strings.ContainsRune(slashes, r):
		return '/'
	}
	if i := strings.IndexRune(homoglyphs, r); i >= 0 {
		return foldASCII[homoglyphs[strings.LastIndexFunc(homoglyphs[:i], func(r rune) bool { return r < utf8.RuneSelf })]]
	}
	return other
}
