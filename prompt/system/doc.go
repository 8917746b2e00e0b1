// Package system builds a system prompt out of named sections.
//
// The compiler takes any []Section, so the smallest system prompt is
//
//	[]system.Section{{Text: escape.Const("You are a helpful assistant.")}}
//
// [Config.Sections] lays out a fuller prompt for an [Agent], in this order, and
// leaves out what is empty:
//
//	agent         the agent's own prompt; always first, even if empty
//	instructions  what all of the host's agents are told
//	time          the time, if the host gives one (live)
//	context       lines about the setting (live)
//	frames        how to read the host's frames
//	memory        how to use the agent's memory
//	user_actions  how to read what the user ran
//	members       who shares the conversation (live)
//	space         an index of tools and files, from package space (live)
//	signing       the identities that the agent may sign as (live)
//
// The zero [Config] suits any host. [Seed] has the wording for Seed Hypermedia,
// a network of signed, linked documents. The result is a plain slice: add to
// it, reorder it or replace a section.
//
// Build the sections anew for every request. When a live section changes, the
// compiler appends the change, which keeps the prompt cache valid. When any
// other section changes, or a section goes away, the compiler rewrites the
// system prompt, so that a sentence an operator deletes is really gone.
// [Assemble] shows the prompt as text.
//
// Nothing is discovered. The package reads no file, environment variable or
// clock: the prompt holds what the host passed in, and the wording of Config.
package system
