// Package mcpl makes an [inject.Module] of a server that speaks MCPL 0.5. MCPL
// is an extension of the Model Context Protocol (MCP) in which servers add
// context to a host's requests.
//
// The host keeps its own JSON-RPC connection and lends it as a [Conn]. It puts
// [HostManifest] in its initialize request, and passes the capabilities from the
// server's reply to [Connect]:
//
//	server, err := mcpl.Connect(ctx, "memory", conn, capabilities, mcpl.Config{})
//	...
//	err = modules.Add("memory", server)
//
// # Grants
//
// A server may do what it advertises and the host's [Policy] allows. The zero
// Policy allows everything but [InjectSystem]. A server without [Observe] is
// never sent the user's text. Each injection is checked against the grant as it
// stands when the answer arrives. An injection is dropped and logged if it is
// denied, unreadable, or at a position that its feature set does not list in
// its uses. The rest of the answer is kept.
//
// [Server.SetPolicy] changes the grant at any time. When a position is taken
// away, the text that the server put there is removed from each conversation at
// its next request.
//
// # What reaches the model
//
// A server's text is always escaped as untrusted, and its source is the name
// that the host gave the server. Injections are notes, which stay in the prompt
// when the server stops repeating them. Only injections at the system position
// are state, which ends when the server stops returning it. That position takes
// two permissions: InjectSystem in the Policy, and [inject.Grant] in the
// registry.
//
// # What is left to the host
//
// Push events, channels, tools and inference requests travel on the host's
// connection. [Server.Authorize] says whether to serve such a request.
package mcpl
