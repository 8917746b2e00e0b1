package render

// Words that are new in version 2.
const (
	citation  = "[%d]"
	gapNotice = "\n\n[RESULT TRUNCATED: the first %d and the last %d of %d bytes are shown. " +
		"The same call would be cut the same way, so ask for less.%s]\n\n"
)
