package render

// Damaged is the reason for an image or a PDF that no provider could open.
const Damaged Reason = "its data is damaged or is not of that type"
