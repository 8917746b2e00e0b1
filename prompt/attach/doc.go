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
