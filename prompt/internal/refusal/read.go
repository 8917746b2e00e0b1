package refusal

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// Read returns the adjustment that e asks of body, the request that was refused.
// It reports false if it does not understand e, or if no adjustment may cure it.
// Every adjustment but a [Window] changes body.
func Read(e *wire.ProviderError, body jsonx.Value) (Adjustment, bool) {
	if e == nil || e.Retryable() || isAboutAccount(e) {
		return Adjustment{}, false
	}
	r := newReading(e, body)
	readers := []func() Adjustment{r.markers, r.thinking, r.strictTool, r.media, r.setting}
	switch {
	case e.PromptTooLong():
		readers = []func() Adjustment{r.window}
	case r.path != nil && r.at.list == "":
		readers = []func() Adjustment{r.markers, r.setting}
	}
	for _, read := range readers {
		if a := read(); a.Kind == Window || a.Apply(body) != body {
			return a, true
		}
	}
	return Adjustment{}, false
}

// isAboutAccount reports whether e concerns credentials, money or a quota, and not the request.
func isAboutAccount(e *wire.ProviderError) bool {
	code, _ := strconv.Atoi(e.Code)
	return slices.ContainsFunc([]int{401, 402, 429}, func(status int) bool { return status == code || status == e.Status })
}

// A reading is one refusal under study. Each of its readers returns the zero
// Adjustment unless the refusal is of the reader's kind.
type reading struct {
	body jsonx.Value
	text string   // the error's code and message
	path []string // where the error says that the fault is, if it says
	at   place    // the same, if that is in a list of blocks
}

// A pattern is a regular expression that ignores case. It is compiled at the first
// refusal, so that a program's start does not pay for it.
type pattern func() *regexp.Regexp

func wording(expr string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expr) })
}

func (p pattern) in(text string) bool { return p().MatchString(text) }

// group returns the first group that took part in the first match.
func (p pattern) group(text string) string {
	if match := p().FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

func (p pattern) number(text string) int {
	n, _ := strconv.Atoi(p.group(text))
	return n
}

// maxMessage bounds what is read of a message, since some quote the whole request.
const maxMessage = 4 << 10

var (
	pydanticPath  = wording(`loc['"]: ?[\[(]['"]body['"],([^\])]*)`)
	pydanticEcho  = wording(`(?s)['"]input['"]:.*`)
	protoPath     = wording(`unknown name "(\w+)"(?: at '([^']*)')?`)
	listPath      = wording(`\b((?:messages|input|contents|system|tools)[.\[/]\d[\w.\[\]/]*)`)
	groupedDigits = wording(`[^\[\d]\d{1,3}(,\d{3})+\b`) // as in "32,768", but not "[1,512]"
	segment       = wording(`\w+`)

	// unsupported is how providers say that a thing is refused whatever its value.
	unsupported = wording(`unsupported|(not|n't) (currently )?(support|allow|permit|enabled|available)|unknown|unrecogni[sz]ed|` +
		`unexpected|extra.(inputs|fields|forbidden)|deprecated`)
	// aboutTool matches where a word such as "file" or "seed" may be the name of a tool or of its parameter.
	aboutTool = wording(`schema for|['"]properties|function\.name|(function|tool)( name)? ['"]`)
)

func newReading(e *wire.ProviderError, body jsonx.Value) *reading {
	// A gateway quotes the provider's error as JSON, sometimes twice over.
	message := strings.NewReplacer(`\n`, " ", `\`, "").Replace(e.Message[:min(len(e.Message), maxMessage)])
	message = pydanticEcho().ReplaceAllString(message, "") // the user's words must not be read as the provider's
	message = groupedDigits().ReplaceAllStringFunc(message, func(number string) string { return strings.ReplaceAll(number, ",", "") })
	r := &reading{body: body, text: e.Code + " " + message}

	where := cmp.Or(pydanticPath.group(message), listPath.group(e.Param), listPath.group(message))
	if match := protoPath().FindStringSubmatch(message); match != nil {
		where = match[2] + "." + match[1]
	}
	if root := segment().FindString(e.Param); where == "" && body.Get(root) != "" && root != "model" {
		where = e.Param
	}
	r.path = segment().FindAllString(where, -1)
	if r.path == nil || !slices.Contains(lists, r.path[0]) {
		return r
	}
	r.at.list = strings.Replace(r.path[0], "toolConfig", "tools", 1)
	for _, step := range r.path {
		if index, err := strconv.Atoi(step); err == nil {
			r.at.indexes = append(r.at.indexes, index)
		}
	}
	return r
}

var (
	statedWindow = wording(`(?:(?:context|prompt|model|token) (?:length|size|window|limit)(?: is| of)?|tokens allowed|limit of)` +
		`\W{1,3}(\d{3,})(?:$|[^\d +]| [^+])|> (\d{3,})|\[1, ?(\d{3,})\]|(\d{3,}) maximum`)
	statedPrompt = wording(`(\d+) (?:in the messages|in your prompt|of text input|input tokens|\+ \d+)`)
)

// window learns the window. Where the room kept for the reply is the trouble, no
// shorter history would help for long, so it lowers the reply's limit.
func (r *reading) window() Adjustment {
	window := statedWindow.number(r.text)
	if window == 0 {
		return Adjustment{}
	}
	if prompt := statedPrompt.number(r.text); prompt > 0 && prompt < window*7/8 {
		for _, s := range settingsOf(r.body, nil) {
			if replyLimit.in(s.name()) && s.value.Int() > window/2 {
				return Adjustment{Kind: LowerLimit, Setting: s.String(), Limit: min(window-prompt, window/4)}
			}
		}
	}
	return Adjustment{Kind: Window, Limit: window}
}

var (
	aboutMarkers = wording(`cache_?control|cache.?point|cache_breakpoint|prompt caching`)
	markerMember = wording(`(?:cache_control|cache_breakpoint|cachePoint)\.(?:ephemeral\.)?(\w+)`)
	mostMarkers  = wording(`(?:maximum of|at most|up to) (\d+)`)
	foundMarkers = wording(`found (\d+)`)
)

func (r *reading) markers() Adjustment {
	if !aboutMarkers.in(r.text) {
		return Adjustment{}
	}
	if member := markerMember.group(r.text); member != "" && member != "type" {
		return Adjustment{Kind: DropMarkers, Setting: member}
	}
	if most := mostMarkers.number(r.text); most > 0 {
		added := max(foundMarkers.number(r.text)-countMarkers(r.body), 0) // by a gateway on the way
		return Adjustment{Kind: DropMarkers, Limit: max(most-added, 0)}
	}
	if !unsupported.in(r.text) { // one marker is misplaced, which is no reason to give up the cache
		return Adjustment{}
	}
	return Adjustment{Kind: DropMarkers}
}

var (
	aboutThinking = wording(`thought.?signature|encrypted.content|thinking\W* block|redacted_thinking|\d\.thinking|ThinkChunk|` +
		`reasoning.?(content|details)|property .reasoning|\brs_\w`)
	wantsThinking = wording(`missing|must start with|but found|passed back|preserved|required .reasoning`)
)

// thinking drops the thinking that the error points at, and all that follows it:
// a provider names only the first fault, and later thinking builds on earlier.
func (r *reading) thinking() Adjustment {
	if !aboutThinking.in(r.text) || wantsThinking.in(r.text) {
		return Adjustment{}
	}
	a := Adjustment{Kind: DropThinking}
	if unsupported.in(r.text) {
		return a
	}
	eachBlock(r.body, func(at place, block jsonx.Value) {
		thinking, _ := splitThinking(block)
		if thinking == "" || slices.Compare(at.indexes[:min(len(at.indexes), 1)], r.at.indexes[:min(len(r.at.indexes), 1)]) < 0 {
			return
		}
		if id := block.Get("id").Str(); id != "" && strings.Contains(r.text, id) {
			a.Blocks = nil
		}
		a.Blocks = append(a.Blocks, identify(thinking))
	})
	if a.Blocks == nil {
		return Adjustment{}
	}
	return a
}

var (
	aboutSchema = wording(`schema|strict|additionalProperties|' type`)
	allStrict   = wording(`strict.{0,40}(tool|function)|(tool|function).{0,80}strict|schemas?\b.*compil`)
	// anyToolFault is a fault that the provider finds in a tool whether it is strict or not.
	anyToolFault = wording(`\.input_schema|must be a JSON Schema of|is not (of type|valid under)`)
	quotedTool   = wording(`(?:function|tool) ['"]([^'"]+)`)
)

func (r *reading) strictTool() Adjustment {
	if !aboutSchema.in(r.text) && !allStrict.in(r.text) || anyToolFault.in(r.text) {
		return Adjustment{}
	}
	name := quotedTool.group(r.text)
	eachBlock(r.body, func(at place, block jsonx.Value) {
		if at.list == "tools" && r.at.list == "tools" && len(r.at.indexes) > 0 && slices.Equal(at.indexes, r.at.indexes[:1]) {
			name = cmp.Or(name, block.Get("name").Str())
		}
	})
	switch {
	case slices.Contains(r.path, "strict"), name == "" && allStrict.in(r.text):
		return Adjustment{Kind: RelaxTool}
	case name != "":
		return Adjustment{Kind: RelaxTool, Tool: name}
	}
	return Adjustment{}
}

var (
	// mediaName does not match within a model's id, such as "gpt-4o-audio-preview".
	mediaName = wording(`(?:^|[^\w-])(?:input_|invalid_|unsupported_)?(image|audio|video|file|document|pdf)(?:s|_url|_data|_id)?\b`)
	anyMedia  = wording(`s3uri|multimodal|download`)
	// allowedMedia begins the part of a message that lists what the provider would take.
	allowedMedia = wording(`expected|supported (\w+ )?(types|values|formats)|try again with`)
	blindModel   = wording(`model[^.]* (not|n't) support|input is not supported|unknown variant|(by|for|with|on) (this|certain) model`)
	aboutLink    = wording(`download|fetch|\burl\b|s3uri`)
	link         = wording(`"((?:https?|gs|s3)://[^"]+)`)
)

// media replaces a whole family of media if the model takes none of it. Otherwise
// it replaces the media that the error points at, or failing that, the newest.
func (r *reading) media() Adjustment {
	if !mediaName.in(r.text) && !anyMedia.in(r.text) || aboutTool.in(r.text) || r.at.list != "" && !r.at.inConversation() {
		return Adjustment{}
	}
	parts := append(allowedMedia().Split(r.text, 2), "")
	refused := familyNamed(strings.ToLower(mediaName.group(parts[0])))
	allowed := familyNamed(strings.ToLower(mediaName.group(parts[1])))
	if refused == "file" && r.at.indexes == nil && aboutLink.in(r.text) { // whatever is downloaded is a file
		refused = ""
	}
	if refused != "" && blindModel.in(r.text) && !aboutLink.in(r.text) {
		return Adjustment{Kind: ReplaceMedia, Media: refused}
	}
	var best []string
	var bestRank []int
	eachBlock(r.body, func(at place, block jsonx.Value) {
		family := mediaFamily(at, block)
		if family == "" || refused != "" && family != refused || refused == "" && family == allowed {
			return
		}
		switch rank := r.suspicion(at, block); {
		case rank == nil:
		case slices.Compare(rank, bestRank) > 0:
			best, bestRank = []string{identify(block)}, rank
		case slices.Equal(rank, bestRank):
			best = append(best, identify(block))
		}
	})
	return Adjustment{Kind: ReplaceMedia, Blocks: best}
}

// suspicion ranks a block of media as the cause of the refusal. It is nil for one that cannot be.
func (r *reading) suspicion(at place, block jsonx.Value) []int {
	shared := 0
	for shared < min(len(at.indexes), len(r.at.indexes)) && at.indexes[shared] == r.at.indexes[shared] {
		shared++
	}
	url := link.group(string(block[:min(len(block), maxMessage)]))
	switch {
	case url != "" && strings.Contains(r.text, url):
		return []int{maxDepth + 1, len(url)}
	case r.at.indexes != nil && shared == 0, r.at.indexes == nil && url == "" && aboutLink.in(r.text), at.indexes == nil:
		return nil
	}
	return []int{shared, at.indexes[0]}
}
