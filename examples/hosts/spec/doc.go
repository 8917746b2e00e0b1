// Package spec has tests that compare stet with what the official SDKs say of their
// APIs. After an upgrade of an SDK, their failures list what is new.
//
// Anthropic's SDK ships its OpenAPI spec. Google's and OpenAI's ship none, so the
// names in their source stand in for one.
package spec
