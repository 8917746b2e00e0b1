package dialect

import "testing"

func TestFeatures(t *testing.T) {
	const all = NotPython | Lookaround | Backreference | WordBoundary
	for pattern, want := range map[string]Feature{
		`^[a-z0-9_-]{1,2000}$`:     0,
		`^[\w.-]+@[-\w]+\.\w+\Z`:   0,
		`[a-z-\d][\w\-.][\w-]`:     0,
		`(?i)(?:a|b)(?P<n>c)\/`:    0,
		`[\u4e00-\u9fff]\x41[\b]`:  0,
		`\(?=[(?=]\\p[[:a:]]a{,3}`: 0,
		`^(?!x)a(?<=b)`:            Lookaround,
		`(?<=a+)b`:                 Lookaround | NotPython,
		`(a)\1`:                    Backreference,
		`\bx`:                      WordBoundary,
		`\p{L}`:                    NotPython,
		`[^\p{Cc}]`:                NotPython,
		`(?<year>\d)`:              NotPython,
		`\u{1F600}`:                NotPython,
		`[\w-.]`:                   NotPython,
		`[.-\w]`:                   NotPython,
		`[z-a]`:                    NotPython,
		`[^]`:                      NotPython,
		`a(?i)b`:                   NotPython,
		`*.go`:                     NotPython,
		`(a`:                       NotPython,
		`a\`:                       NotPython,
	} {
		if got := features(pattern, all); got != want {
			t.Errorf("%s has the features %05b, want %05b", pattern, got, want)
		}
	}
}
