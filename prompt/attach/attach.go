// Package attach tells the model what surrounds a user's words: who wrote them,
// what was on their screen, which files came along and what they ran themselves.
//
// Some of this context belongs to a message permanently. It is rendered once,
// when the message is made, and stored on the message as frames (the host's own
// tagged text). Later requests repeat the frames byte for byte, and
// [history.ToClient] hides them from transcripts:
//
//	[Config.User]          <message_sender>, the text, <window_context>, <attachments>
//	[Config.Action]        <user_action>
//	[Config.ActionResult]  <user_action_result>
//
// The rest explains why the model is being asked again, and is not stored:
//
//	[Config.ConcurrentMessages]  <concurrent_user_messages>
//	[Config.BackgroundWork]      <background_work_update>
//
// Inject such a frame as a note (an inject.Injection with Trusted and Note
// set), which is shown once and keeps its place. Or pass it as the compiler's
// Input.Closing, to have it shown only if the request would otherwise end with
// the assistant. If both frames apply, the frame for messages matters more.
//
// Every string given to this package is escaped as untrusted. What a person
// could shorten (a message, a list of files) is refused when it is over its
// limit. A label or an output is cut instead, and the limit holds for its
// escaped form.
//
// The zero [Config] suits any host. [Seed] has the wording for Seed Hypermedia,
// a network of signed, linked documents.
package attach

import (
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/show"
)

// A Config holds wording and limits. A zero field takes its default.
type Config struct {
	// Window ends <window_context>.
	Window escape.Text
	// Draft is the line in <window_context> for an unpublished draft.
	Draft escape.Text
	// Attachments opens <attachments>. It should say how to read an attachment.
	Attachments escape.Text
	// Concurrent opens <concurrent_user_messages>.
	Concurrent escape.Text
	// Background opens <background_work_update>.
	Background escape.Text
	// ResultAdvice says what to do about a result that was cut. It has no default.
	ResultAdvice escape.Text

	// MaxTextBytes bounds a message's text. The default is 64 KiB.
	MaxTextBytes int
	// MaxAttachments bounds a message's distinct attachments. The default is 16.
	MaxAttachments int
	// MaxNameBytes bounds a file name, a MIME type, a verb or an id. The default is 256.
	MaxNameBytes int
	// MaxWindowLines bounds the number of lines about a window. The default is
	// 64.
	MaxWindowLines int
	// MaxLineBytes bounds each line about a window. The default is 2 KiB.
	MaxLineBytes int
	// MaxResultBytes bounds an action's input and its result, with the notice
	// that says it was cut. The default is 8 KiB. To bound the agent's own
	// results as Seed does, give the compiler
	//
	//	c := attach.Seed()
	//	prompt.MaxResultBytes(c.MaxResultBytes, c.ResultAdvice)
	MaxResultBytes int
}

// Seed returns the wording of a Seed Hypermedia agent, and its bound on results.
// It names the tools read, write and call in Window, Attachments and ResultAdvice;
// replace those to use other names.
func Seed() Config {
	d := Config{}.filled()
	read, write := escape.ToolName("read"), escape.ToolName("write")
	return Config{
		Window: escape.Format("%s Its content is not shown here, so %s it before you answer about it.", d.Window, read),
		Attachments: escape.Format("%s They are private to this conversation. "+
			"To see one, %s attachment:{id}; open only those that the task needs. "+
			"To keep one, %s to ~/memory/{path} with options.fromAttachment set to its id. "+
			"The same option on ipfs:// publishes it.", d.Attachments, read, write),
		ResultAdvice: escape.Format("Use %s on a smaller part, "+
			"or %s the data to ~/memory/ and, if you have the execute tool, %s that to process it there.",
			read, write, escape.ToolName("call")),
		MaxResultBytes: d.MaxResultBytes,
	}
}

// filled returns c with every zero field at its default.
func (c Config) filled() Config {
	c.Window = fallback.Wording(c.Window,
		escape.Const(`This is what the user had open when they wrote. Words like "this" and "here" refer to it.`))
	c.Draft = fallback.Wording(c.Draft, escape.Const("The user is editing a draft, which may differ from anything published."))
	c.Attachments = fallback.Wording(c.Attachments, escape.Const("The user attached these files. Their content is not shown here."))
	c.Concurrent = fallback.Wording(c.Concurrent, escape.Const("These messages arrived while you were responding. "+
		"Your reply did not take them into account, so they are still unanswered. Answer them now."))
	c.Background = fallback.Wording(c.Background, escape.Const("Work that you started in the background has ended. "+
		"Each result follows its call, either directly or later in a late_tool_result frame. "+
		"Act on the results, then reply to the user. The calls that ended:"))

	c.MaxTextBytes = fallback.Limit(c.MaxTextBytes, 64<<10)
	c.MaxAttachments = fallback.Limit(c.MaxAttachments, 16)
	c.MaxNameBytes = fallback.Limit(c.MaxNameBytes, 256)
	c.MaxWindowLines = fallback.Limit(c.MaxWindowLines, 64)
	c.MaxLineBytes = fallback.Limit(c.MaxLineBytes, 2<<10)
	c.MaxResultBytes = fallback.Limit(c.MaxResultBytes, 8<<10)
	return c
}

// A FieldError says which part of the input is unusable.
// It has the strings Field and Problem.
type FieldError = field.Error

func overLimit(path string, size int, unit, name string, limit int) error {
	return field.Errorf(path, "has %d %s; the limit, Config.%s, is %d", size, unit, name, limit)
}

func (c Config) name(s string) escape.Text { return show.Fit(s, c.MaxNameBytes, escape.Line) }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
