package prompt_test

import (
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
)

// addHint adds one-request text of the host's, in some conversations whose model can let it expire.
func (tr *trial) addHint() {
	if tr.seed%5 == 2 && tr.targets[tr.target].model.Traits.ExpiresSystem {
		hint := inject.Injection{Trusted: escape.Const("Mind the time."), PlacedEachCompile: true}
		tr.in.Context = append(tr.in.Context, inject.Result{Source: "hint", Injections: []inject.Injection{hint}})
	}
}

// checkCleanup checks that the time takes nothing out of a request but injections, and
// thinking where the host allows that, and that it does so only as a declared clean-up.
func (tr *trial) checkCleanup() {
	if tr.in.Now.IsZero() {
		return
	}
	timeless := tr.in
	timeless.Now = time.Time{}
	without := must(tr.compilers[tr.target].Compile(timeless)).Report()
	with := tr.report
	cleaned := with.Break != nil && with.Break.Cause == prompt.CauseCleanup

	mustStay := func(report prompt.Report) (texts []string) {
		for _, b := range report.Blocks {
			isInjection := strings.HasPrefix(b.Source, "module:") || strings.HasPrefix(b.Source, "section:")
			mayGo := isInjection || b.Source == "stet" || b.Kind == history.KindThinking && tr.mayLoseThinking()
			if !cleaned || !mayGo {
				texts = append(texts, string(b.Kind)+b.Text)
			}
		}
		return texts
	}
	if !slices.Equal(mustStay(with), mustStay(without)) {
		tr.failf("the time changed what the model reads")
	}
	if cleaned && without.Break != nil && without.Break.Cause != prompt.CauseSettings {
		tr.failf("a clean-up hides the %v", without.Break)
	}
}
