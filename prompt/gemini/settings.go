package gemini

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

func generation(path ...string) []string { return append([]string{"generationConfig"}, path...) }

var (
	maxTokensPath     = generation("maxOutputTokens")
	budgetPath        = generation("thinkingConfig", "thinkingBudget")
	levelPath         = generation("thinkingConfig", "thinkingLevel")
	thoughtsPath      = generation("thinkingConfig", "includeThoughts")
	mimeTypePath      = generation("responseMimeType")
	outputPath        = generation("responseJsonSchema")
	openAPIOutputPath = generation("responseSchema")
	callingPath       = []string{"toolConfig", "functionCallingConfig"}
	modePath          = []string{"toolConfig", "functionCallingConfig", "mode"}
	allowedPath       = []string{"toolConfig", "functionCallingConfig", "allowedFunctionNames"}
	serverCallsPath   = []string{"toolConfig", "includeServerSideToolInvocations"}

	places = codec.Places{
		Temperature: generation("temperature"), TopP: generation("topP"), TopK: generation("topK"), Seed: generation("seed"),
		PresencePenalty: generation("presencePenalty"), FrequencyPenalty: generation("frequencyPenalty"),
		StopSequences: generation("stopSequences"),
	}
)

const (
	// tokenField continues a paused reply.
	tokenField       = "continuationToken"
	jsonType         = "application/json"
	maxStopSequences = 5
)

// settings are a request's top-level fields, and what their rules need to know of
// the rest. A path given to a method below finds a field under either of its names.
type settings struct {
	codec.Settings
	row      *google.Model
	onVertex bool
	// functions has the names of the declared functions, and builtins those of the provider's tools.
	functions, builtins []string
}

func (s *settings) has(path ...string) bool { return get(s.Body, path...).Exists() }

func (s *settings) at(path ...string) []string { return keysIn(s.Body, path...) }

// offer sets a field unless the host has.
func (s *settings) offer(v jsonx.Value, path ...string) {
	if !s.has(path...) {
		s.Set(v, s.at(path...)...)
	}
}

// fill adds the neutral settings to the extra parameters. A plain merge would send a
// field twice where the host writes it in snake_case.
func (s *settings) fill(p *wire.Params, hasStrict bool) {
	if p.MaxTokens > 0 {
		s.offer(codec.Number(p.MaxTokens), maxTokensPath...)
	}
	for _, missing := range places.Write(p, s.offer) {
		s.Lacks(missing.Place)
	}
	if !s.has(levelPath...) && !s.has(budgetPath...) {
		s.think(p.Thinking)
	}
	if p.SerialCalls && len(s.functions) > 0 {
		s.Lacks("parallel_tool_calls")
	}
	if s.needsServerCalls() {
		s.offer("true", serverCallsPath...)
	}
	switch {
	case s.has(modePath...):
	case p.ToolChoice == wire.ToolsRequired:
		s.offer(`"ANY"`, modePath...)
		if p.ToolName != "" {
			s.offer("["+jsonx.Quote(p.ToolName)+"]", allowedPath...)
		}
	case p.ToolChoice == wire.ToolsNone && len(s.functions) > 0:
		s.offer(`"NONE"`, modePath...)
	case hasStrict:
		s.offer(`"VALIDATED"`, modePath...)
	}
}

// think sets the nearest thing to t that the model takes.
func (s *settings) think(t wire.Thinking) {
	switch v, asked := s.row.Version, codec.Effort(t); {
	case t == wire.Thinking{}, v.Before(google.V25) && asked == "none":
	case v.Before(google.V25):
		s.Lacks("thinkingConfig")
	case v.Before(google.V3) && asked != "none" && codec.Budget(t) == 0:
		s.Fix(s.at(budgetPath...), "", fmt.Sprintf("%q is not an effort level", asked))
	case v.Before(google.V3), v.Before(google.V4) && t.Effort == "":
		s.offer(codec.Number(codec.Budget(t)), budgetPath...)
	case s.row.NearestLevel(asked) == asked:
		s.offer(jsonx.Quote(strings.ToUpper(asked)), levelPath...)
	default:
		s.replaceLevel(asked)
	}
}

func (s *settings) replaceLevel(asked string) {
	nearest := jsonx.Quote(strings.ToUpper(s.row.NearestLevel(asked)))
	s.Fix(s.at(levelPath...), nearest, fmt.Sprintf("the model has no thinking level %q", asked))
}

// showThinking asks for summaries of the thinking. Vertex AI refuses that while
// thinking is off.
func (s *settings) showThinking() {
	budget := get(s.Body, budgetPath...)
	switch {
	case s.row.Version.Before(google.V25):
	case budget.Exists() && integer(budget) == 0:
	case !budget.Exists() && s.row.ThinksIfAsked:
	default:
		s.offer("true", thoughtsPath...)
	}
}

// review fixes every setting that the provider would refuse.
func (s *settings) review() {
	for _, name := range []string{"generationConfig", "toolConfig"} {
		if s.has(name) && !get(s.Body, name).IsObject() {
			s.Fix(s.at(name), "", "it is not an object")
		}
	}
	for _, path := range [][]string{maxTokensPath, budgetPath} {
		if s.has(path...) && codec.Unquoted(get(s.Body, path...)) == "" {
			s.Fix(s.at(path...), "", "it is not a number")
		}
	}
	s.Clamp(s.at(places.Temperature...), 0, 2)
	s.Clamp(s.at(places.TopP...), 0, 1)
	s.Keep(s.at(places.StopSequences...), fmt.Sprintf("there are more than %d stop sequences", maxStopSequences),
		func(i int, _ jsonx.Value) bool { return i < maxStopSequences })
	if s.row.Version >= google.V4 {
		s.LeaveOut("Gemini 4 has no explicit cache, so put what it held in the request", s.at("cachedContent"))
		s.LeaveOut("Gemini 4 takes no penalties", s.at(places.PresencePenalty...), s.at(places.FrequencyPenalty...))
		s.Clamp(s.at(generation("candidateCount")...), 0, 1)
	}
	if logprobs := generation("logprobs"); integer(get(s.Body, logprobs...)) > 0 && !get(s.Body, generation("responseLogprobs")...).Bool() {
		s.Fix(s.at(generation("responseLogprobs")...), "true", "logprobs needs this setting")
	}
	if s.isCached() && get(s.Body, "toolConfig").Len() > 0 {
		s.Fix(s.at("toolConfig"), "", "it cannot be sent beside cachedContent")
	}
	s.reviewThinking()
	s.reviewCalling()
	s.reviewOutput()
}

// isCached reports whether the request names an explicit cache, which then has to
// supply the system prompt, the tools and their settings.
func (s *settings) isCached() bool { return get(s.Body, "cachedContent").Str() != "" }

// thinkingOf returns the thinking that a body asks for. A budget of -1 leaves it
// to the model, as no budget does.
func thinkingOf(body jsonx.Value) wire.Thinking {
	level, budget := strings.ToLower(get(body, levelPath...).Str()), get(body, budgetPath...)
	switch {
	case level != "" && level != "thinking_level_unspecified":
		return wire.Thinking{Effort: level}
	case budget.Exists() && integer(budget) == 0:
		return wire.Thinking{Effort: "none"}
	}
	return wire.Thinking{Budget: max(integer(budget), 0)}
}

func (s *settings) reviewThinking() {
	asked, version := thinkingOf(s.Body), s.row.Version
	if version.Before(google.V3) {
		s.LeaveOut("models before Gemini 3 have no thinking levels", s.at(levelPath...))
	}
	if version >= google.V4 || s.has(levelPath...) {
		s.LeaveOut("a thinking level takes the place of the budget", s.at(budgetPath...))
	}
	if !s.has(levelPath...) && !s.has(budgetPath...) {
		s.think(asked)
	}
	if budget := integer(get(s.Body, budgetPath...)); s.has(budgetPath...) && s.row.NearestBudget(budget) != budget {
		s.Fix(s.at(budgetPath...), codec.Number(s.row.NearestBudget(budget)), "the budget is outside the model's range")
	}
	if version >= google.V4 && asked.Effort == "minimal" && !slices.Contains(s.row.Levels, "minimal") {
		s.replaceLevel("minimal")
	}
}

func modeOf(body jsonx.Value) string { return strings.ToUpper(get(body, modePath...).Str()) }

// needsServerCalls reports whether the request mixes functions with tools whose calls
// the Gemini API then has to show. Code execution needs no such setting.
func (s *settings) needsServerCalls() bool {
	isShown := func(name string) bool {
		return slices.Contains([]string{"googleSearch", "googleMaps", "urlContext", "fileSearch"}, name)
	}
	return s.row.Version >= google.V3 && !s.onVertex && len(s.functions) > 0 && slices.ContainsFunc(s.builtins, isShown)
}

func (s *settings) reviewCalling() {
	if s.onVertex {
		s.LeaveOut("Vertex AI has no such field", s.at(serverCallsPath...))
	} else if s.needsServerCalls() && !s.isCached() && !get(s.Body, serverCallsPath...).Bool() {
		s.Fix(s.at(serverCallsPath...), "true", "the provider's own tools need this setting beside functions")
	}
	mode := modeOf(s.Body)
	isOffered := func(_ int, name jsonx.Value) bool { return slices.Contains(s.functions, name.Str()) }
	canCall := len(s.functions) > 0 && get(s.Body, allowedPath...).Len() == 0
	for i, name := range repeated(get(s.Body, allowedPath...)) {
		canCall = canCall || isOffered(i, name)
	}
	switch {
	case !slices.Contains([]string{"", "MODE_UNSPECIFIED", "AUTO", "ANY", "NONE", "VALIDATED"}, mode):
		s.Fix(s.at(callingPath...), "", fmt.Sprintf("%.40q is not a mode", mode))
	case mode == "ANY" && !canCall:
		s.Fix(s.at(callingPath...), "", "a call is forced, but no function that it allows is declared")
	case mode == "ANY" || mode == "VALIDATED":
		s.Keep(s.at(allowedPath...), "it names a function that is not declared", isOffered)
	case get(s.Body, allowedPath...).Len() > 0:
		s.Fix(s.at(allowedPath...), "", "a list of names needs the mode ANY or VALIDATED")
	}
}

func (s *settings) reviewOutput() {
	mimeType := get(s.Body, mimeTypePath...).Str()
	hasSchema := s.has(outputPath...) || s.has(openAPIOutputPath...)
	if (hasSchema || mimeType == jsonType) && s.row.Version.Before(google.V3) && len(s.functions)+len(s.builtins) > 0 {
		s.LeaveOut("this model gives no JSON reply together with tools; the Output option asks for one in the prompt",
			s.at(mimeTypePath...), s.at(outputPath...), s.at(openAPIOutputPath...))
		return
	}
	if s.has(outputPath...) {
		s.LeaveOut("responseJsonSchema takes its place", s.at(openAPIOutputPath...))
	}
	if hasSchema && mimeType != jsonType && mimeType != "text/x.enum" {
		s.Fix(s.at(mimeTypePath...), jsonx.Quote(jsonType), "a schema for the reply needs a JSON type")
	}
}
