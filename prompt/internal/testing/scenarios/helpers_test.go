package scenarios

import (
	"regexp"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
)

func thinks(to host.Target) bool     { return to.Thinks }
func binds(to host.Target) bool      { return to.Binds }
func hasMarkers(to host.Target) bool { return to.Model.Cache.Markers > 0 }
func seesImages(to host.Target) bool { return to.Model.Server != "deepseek" }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func call(name string) history.Block { return history.Call(host.ID(name), "run", "{}") }

func result(name, text string, more ...history.Block) history.Message {
	return history.User(history.Result(host.ID(name), text, more...))
}

func said(text string) history.Message { return history.Assistant(history.Text(text)) }

// Patterns for Host.Shows.
const (
	aCall   = "assistant call "
	anOK    = "assistant text ok$"
	standIn = "user result .*No result was recorded"
)

func user(text string) string     { return "user text " + regexp.QuoteMeta(text) + "$" }
func answered(text string) string { return "user result " + regexp.QuoteMeta(text) + "$" }

func framed(tag, pattern string) string {
	return `(user|system) text \s*<` + tag + `[ >].*` + pattern + `.*</` + tag + `>\s*$`
}
