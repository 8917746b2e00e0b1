package escape

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

// indexOpener returns the index of the first opening bracket at or after from, or -1.
func indexOpener(s string, from int) int {
	end := len(s)
	if n := strings.IndexByte(s[from:], '<'); n >= 0 {
		end = from + n
	}
	for i := from + asciiRun(s[from:end]); i < end; i += asciiRun(s[i:end]) {
		r, size := utf8.DecodeRuneInString(s[i:end])
		if isOpener(r) {
			return i
		}
		i += size
	}
	if end == len(s) {
		return -1
	}
	return end
}

// asciiRun returns the length of the ASCII prefix of s.
func asciiRun(s string) int {
	word := func(w string) uint64 {
		return uint64(w[0]) | uint64(w[1])<<8 | uint64(w[2])<<16 | uint64(w[3])<<24 |
			uint64(w[4])<<32 | uint64(w[5])<<40 | uint64(w[6])<<48 | uint64(w[7])<<56
	}
	const highBits = 0x8080808080808080
	rest := s
	for len(rest) >= 32 && (word(rest[:8])|word(rest[8:16])|word(rest[16:24])|word(rest[24:32]))&highBits == 0 {
		rest = rest[32:]
	}
	for len(rest) >= 8 && word(rest[:8])&highBits == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}

// foldASCII also merges the letters and digits that resemble each other.
var foldASCII = func() (table [utf8.RuneSelf]byte) {
	for c := range byte(utf8.RuneSelf) {
		switch lower := byte(unicode.ToLower(rune(c))); {
		case lower == 'l' || c == '1':
			table[c] = 'i'
		case c == '0':
			table[c] = 'o'
		case 'a' <= lower && lower <= 'z', '2' <= c && c <= '9', c == '>':
			table[c] = lower
		case c == '/':
			table[c] = '/'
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
	case unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Cc, unicode.Mn, unicode.Me, unicode.Pc, unicode.Pd, unicode.Other_Default_Ignorable_Code_Point):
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
