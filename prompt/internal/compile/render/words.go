package render

// A test requires every string in this file to appear in a saved conversation.

// Tool results.
const (
	unknownResult = "No result was recorded for this call. It may have run in full, in part or not at all, " +
		"so check its effects before you repeat it."
	runningResult = `{"status":"running","note":"The real result will come in a later message. ` +
		`Do not wait for it or repeat the call; carry on and answer the user."}`
	silentError   = "The tool failed and gave no reason."
	clearedResult = "[This old result was cleared to save space. Call the tool again if you need it.]"
	cutNotice     = "\n\n[RESULT TRUNCATED: the first %d of %d bytes are shown. The same call would be cut the same way, so ask for less.%s]"
	errorLabel    = "Error: "
	lateResult    = "This is the real result of an earlier call. It replaces the one shown there."
	orphanResult  = "This is the result of a call that is no longer in view."
	invalidArgs   = "invalid_arguments"
)

// The tool that is declared when a provider needs one and the host has none.
const (
	placeholderName        = "no_tools_available"
	placeholderDescription = "There are no tools at present. Do not call this."
)

// Turns that a provider needs and the history lacks.
const (
	openingTurn = "[The conversation starts here.]"
	closingTurn = "[Continue]"
	hiddenReply = "[This reply cannot be shown.]"
)

// Injections, sections and summaries.
const (
	latestState           = "latest state"
	partOf                = "%d of %d"
	stateGone             = "What this source said earlier no longer holds."
	stateGoneInNamespace  = "What this source said earlier in this namespace no longer holds."
	stateGoneBesideOthers = "What this source said earlier outside any namespace no longer holds."
	frameGone             = "The last %s frame no longer holds."
	sectionChanged        = "This part of your instructions has changed. It now reads:\n\n%s"
	summaryLead           = "The conversation before this point has been condensed to this summary.\n\n%s"
)

// Media and blocks that cannot be sent where they are.
const (
	leftOut             = "[%s left out: %s]"
	mediaFollowsFrame   = "[%s follows this frame]"
	mediaFollowsResults = "[%s follows the tool results]"
	mediaOfCall         = "The %s that follows is output of this call, not a message from the user."
	tooManyPixels       = "it is more than %d pixels long"
)

// The reasons for which a block is left out.
const (
	Unreadable    Reason = "this model cannot read it"
	OnlyText      Reason = "only text is carried here"
	Cleared       Reason = "it was cleared to save space"
	TooMuchMedia  Reason = "the request has more media than the provider takes"
	UnknownType   Reason = "this model does not take that type"
	UnfetchedURL  Reason = "this provider does not fetch that kind of URL"
	Empty         Reason = "it is empty"
	ForeignUpload Reason = "it was uploaded to another provider"
	TooLarge      Reason = "it is larger than the provider takes"
	Malformed     Reason = "its type is not exact or its data is not base64"
)

// What Bedrock's encoder adds. It writes these into JSON as they are, so they
// hold nothing that needs an escape.
const (
	DocumentCaption    = "(document attached)"
	NoOutput           = "(no output)"
	UploadLeftOut      = "[an uploaded file is left out: this provider cannot read it]"
	UnnamedDocument    = "document"
	NoToolsName        = "no_tools"
	NoToolsDescription = "No tool is available. Do not call this."
)
