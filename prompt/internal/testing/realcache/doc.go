// Package realcache has only tests. They hold the compiler against the prefix
// cache of a real server, llama.cpp's, and believe nothing but that server's counts.
//
// Its tiny model cannot call tools, so the calls and their results are scripted.
// The server's cache works token by token. It says nothing of a hosted provider's
// markers, minimum lengths or expiry.
package realcache
