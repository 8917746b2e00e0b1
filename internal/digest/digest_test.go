package digest

import "testing"

func TestMatchesPublishedXXH64Vectors(t *testing.T) {
	for in, want := range map[string]string{
		"":     "ef46db3751d8e999",
		"a":    "d24ec4f1a98c6e5b",
		"asdf": "415872f599cea71e",
		"Call me Ishmael. Some years ago--never mind how long precisely-": "02a2e85470d6fd96",
	} {
		if got := Of(in).Hex(); got != want {
			t.Errorf("Of(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestPartsAreDelimited(t *testing.T) {
	if Of("ab", "c") == Of("a", "bc") {
		t.Error("moving a boundary left the digest unchanged")
	}
}

func TestSumIsTextOfItsBytes(t *testing.T) {
	if got, want := Sum(7).Sum(0x3837363534333231), Sum(7).Text("12345678"); got != want {
		t.Errorf("got %s, want %s", got.Hex(), want.Hex())
	}
}
