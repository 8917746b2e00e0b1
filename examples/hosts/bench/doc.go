// Package bench times one request of a long conversation through stet, through
// encoding/json and through other libraries, in one run:
//
//	go test -run '^$' -bench . ./bench
//
// The conversation is that of the compiler's own benchmark. Every row builds the
// request, sends it to a transport in this process and decodes a tiny reply.
//
//   - json is encoding/json on simple structs that are already built, with net/http.
//   - stet-cold compiles with nothing remembered, and stet-warm the next turn with a
//     memo. Both send through Anthropic's SDK and make the reply's receipt.
//   - The others convert those simple structs to their own parameters. They are
//     given the injections in place, and do no repair, escaping or cache placement.
package bench
