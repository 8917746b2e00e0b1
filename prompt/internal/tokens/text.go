package tokens

import "math/bits"

// A tokenizer starts a new token about wherever text changes from one class of
// character to another. So each byte has a weight, which depends on its class and
// on the class of the byte before it. That tells prose from code, numbers and base64.
const (
	space = iota
	tabOrBreak
	lower
	upper
	digit
	symbol

	// Beyond ASCII, the first byte of a character bears its whole weight.
	continuation
	accented   // Latin letters
	alphabetic // Greek, Cyrillic, Hebrew and Arabic
	syllabic   // the scripts of India and Southeast Asia
	ideograph  // also kana, hangul and typographic marks
	emoji
)

// The weights in hundredths of a token, fitted by least squares to OpenAI's o200k.
var (
	asciiWeights = [symbol + 1][symbol + 1]int{
		// The row is the class before, and the columns are in the same order.
		space:      {4, 109, 75, 76, 165, 104},
		tabOrBreak: {48, 30, 68, 125, 96, 97},
		lower:      {8, 133, 5, 81, 103, 65},
		upper:      {0, 77, 33, 8, 226, 121},
		digit:      {41, 88, 97, 217, 26, 113},
		symbol:     {0, 22, 81, 40, 74, 18},
	}
	otherWeights = [...]int{accented: 87, alphabetic: 33, syllabic: 36, ideograph: 74, emoji: 184}
)

var classes = func() (classes [256]uint8) {
	for _, span := range []struct{ first, last, class uint8 }{
		{0, 0x7f, symbol}, {' ', ' ', space}, {'\t', '\r', tabOrBreak}, {'a', 'z', lower}, {'A', 'Z', upper}, {'0', '9', digit},
		{0x80, 0xbf, continuation}, {0xc0, 0xcd, accented}, {0xce, 0xdf, alphabetic},
		{0xe0, 0xe1, syllabic}, {0xe2, 0xef, ideograph}, {0xf0, 0xff, emoji},
	} {
		for b := int(span.first); b <= int(span.last); b++ {
			classes[b] = span.class
		}
	}
	return classes
}()

// weights is indexed by two classes: the earlier in the high four bits, and the later in the low.
type weights [256]uint16

// newWeights returns the weights of a tokenizer that needs the given percentages
// of o200k's tokens for plain words and for all else. NextDigit is the weight of
// a digit that follows a digit.
func newWeights(words, others, nextDigit int) *weights {
	var w weights
	for before := range emoji + 1 {
		row := before
		if before > symbol {
			row = lower
		}
		for class, weight := range otherWeights {
			if class <= symbol {
				weight = asciiWeights[row][class]
			}
			percent := others
			if row == lower && class == space || class == lower && (row == space || row == lower) {
				percent = words
			}
			w[before<<4|class] = uint16((weight*percent + 50) / 100)
		}
	}
	w[digit<<4|digit] = uint16(nextDigit)
	return &w
}

// Reading every byte would slow a compile by half, so a long text is sampled: one
// window from each stretch, and a few more for a text of few stretches.
const (
	windowBytes  = 32
	stretchBytes = 512
	extraWindows = 2
)

// Text returns the size of a text.
func (e Estimator) Text(text string) int {
	switch {
	case text == "":
		return 0
	case e.Count != nil:
		return max(e.Count(text), 0)
	case len(text) <= (extraWindows+1)*windowBytes:
		return (e.weights.sum(' ', text) + 99) / 100
	}
	windows := extraWindows + (len(text)+stretchBytes/2)/stretchBytes
	step := len(text) / windows
	var sum int64
	for i := range windows {
		// Steps of the golden ratio keep the windows out of phase with lines of one length.
		offset, _ := bits.Mul32(uint32(i+1)*0x9e3779b9, uint32(step-windowBytes))
		sum += int64(e.weights.window(text[i*step+int(offset):][:1+windowBytes]))
	}
	return int(sum * int64(step) / (100 * windowBytes))
}

// window returns the weight of a sample, whose first byte is only what precedes it.
func (w *weights) window(sample string) int {
	// No word fills a window. Such letters, as in a gene's sequence, make a token of every two.
	const oneWord, noWord = 12 * windowBytes, 50 * windowBytes
	sum := w.sum(sample[0], sample[1:])
	if class := classes[sample[0]]; sum < oneWord && (class == lower || class == upper) && isRun(sample, class) {
		return noWord
	}
	return sum
}

func isRun(text string, class uint8) bool {
	for i := range len(text) {
		if classes[text[i]] != class {
			return false
		}
	}
	return true
}

func (w *weights) sum(before byte, text string) int {
	sum, pair := 0, classes[before]
	for i := range len(text) {
		pair = pair<<4 | classes[text[i]]
		sum += int(w[pair])
	}
	return sum
}
