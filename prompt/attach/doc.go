// Package attach tells the model what surrounds a user's words: who wrote them,
// what was on their screen, which files came along and what they ran themselves.
//
// Some of that belongs to a message for good. It is rendered once, when the
// message is made, and stored on it as frames, so later requests repeat it byte
// for byte and [history.ToClient] hides it from transcripts:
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
// Inject such a frame as a note (Trusted, with Note set), which is shown once
// and keeps its place. Or pass it as the compiler's Input.Closing, to have it
// shown only if the request would otherwise end with the assistant; if both
// frames apply, the one for messages matters more.
//
// Every string given to this package is foreign. What a person could shorten
// (a message, a list of files) is refused when it is over its limit; a label or
// an output is cut, and the limit holds for its escaped form.
//
// The zero [Config] suits any host, and [Seed] is that of Seed Hypermedia.
package attach
