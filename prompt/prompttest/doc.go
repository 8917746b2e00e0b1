// Package prompttest tests what a model is told.
//
// [Request] and [Conversation] compare compiled requests with a golden file that
// is made to be read in a pull request, and [Body] does so for exact bytes.
// [Extends] and [ExtendsBodies] fail a test when a request would lose the prompt
// cache, and [Budget] when it grows too large. [Module] checks that a module keeps
// the contract. A [Provider] answers the requests of your own loop. A [Script] plays
// the loop too, so that a test takes a few lines:
//
//	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
//	s.Add("branch", branchModule)
//	s.Send(history.UserText("Where am I?"), history.Text("On main."))
//	s.Send(history.UserText("And now?"), history.Text("Still on main."))
//	prompttest.Conversation(t, "testdata/branch.golden", s.Requests...)
//	prompttest.Extends(t, s.Requests...)
//
// To write or update golden files, set STET_UPDATE=1. The package defines no flag.
//
// # Golden files
//
// Every line of prompt text starts with "|", and no other line does, so text
// cannot pose as a label. In a label, "foreign" marks untrusted text and
// "moving" marks a per-request block. Control characters, invisible characters
// and white space at the end of a line are written as in ⟨U+001B⟩. Token
// estimates, the wording of notices and the limit on the reply's length are left
// out. A checkout with CRLF line endings or a byte-order mark compares equal.
package prompttest
