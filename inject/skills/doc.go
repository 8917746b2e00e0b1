// Package skills gives a model Agent Skills (https://agentskills.io): folders that
// each hold a SKILL.md with instructions for one kind of task.
//
// The model is shown the name and description of every skill, and loads the
// instructions of one by calling a tool. A host adds a [Library] as a module,
// offers its tool, and passes that tool's calls back:
//
//	library := &skills.Library{Dirs: []skills.Dir{{FS: os.DirFS(project), Path: ".agents/skills"}}}
//	err := modules.Add("skills", library)
//	in.Tools = append(in.Tools, library.Tool())
//
//	// Before each request:
//	in.Context, err = modules.Gather(ctx, compiler.Turn(id, in))
//
//	// For each call whose name is skills.ToolName:
//	in.History = append(in.History, history.User(library.Run(call)))
//
// # What the model sees
//
// The list of skills and the instructions of each loaded skill are injected as
// state. So each is sent once, however often the model asks, and again only
// after an edit or a fold (a compaction). A change is appended, and the tool's
// definition never changes, so adding, editing or removing a skill keeps the
// prompt cache.
//
// Which skills are loaded follows from the calls in the history. One Library serves
// any number of conversations, and a restart loses nothing. To refuse a skill,
// answer the call with an error result in place of [Library.Run].
//
// # Trust
//
// A skill's text is escaped, so it cannot imitate the host's frames. But the model is
// told to follow it, so ask the user before offering the skills of a project that
// someone else wrote. This package runs no scripts and ignores allowed-tools.
//
// A link is followed only to a Markdown file inside the [Dir.FS]. The model can
// read no dot file, and no path that leads out of a skill's folder.
package skills
