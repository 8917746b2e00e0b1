// Package keeper keeps a provider's prompt cache alive while a conversation pauses.
//
// A cache entry expires after a few idle minutes, and the next request then pays
// to write the whole prompt again. A keep-alive is a request that reads the cache
// and asks for no output (see [prompt.Request.Warm]). It renews the entry for a
// small part of that price, and is wasted if the conversation never goes on.
//
//	k := &keeper.Keeper{Send: send}
//	go k.Run(ctx)
//
// For each request of a conversation:
//
//	in.Now = time.Now()
//	in.Warmed = k.Warmed(id)
//	req, err := compiler.Compile(in)
//	k.Keep(id, req, in.Now) // and send req
//
// # When it stops
//
// The keeper does not know whether a pause will end. It spends up to a quarter of
// what a miss would cost, for at most three hours. A chat, which has no tool
// calls, is likelier to be over, and gets no more keep-alives than it has had
// requests. A host that calls [Keeper.End] for every conversation should set
// [Keeper].ToldOfEnds: the keeper then spends up to the whole cost of a miss. If the
// ends do not come, it goes back to the first rule.
//
// # Replicas
//
// A Keeper's state is in memory. If a conversation moves to another replica, the
// first keeper is not told, and renews its older prefix until it stops by its
// rule. The second replica does not know of those keep-alives, so its compiler may
// take a warm cache for cold and write the prompt again. Both cost money, and
// neither gives a wrong request. Route each conversation to one replica, or tell
// every keeper of [Keeper.End]. The caps apply to each Keeper alone.
package keeper
