package dropin_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt/transport"
)

const region = "us-east-1"

var awsKeys = credentials.NewStaticCredentialsProvider("dummy-id", "dummy-secret", "")

// sendToBedrock sends a request that stet would change, since it has no cache
// marker and its tool has an illegal name. It returns what arrives, and where.
func sendToBedrock(t *testing.T, config aws.Config, tr *transport.Transport) (loopback.Request, string) {
	provider := loopback.Start(t, encodeAnthropic(reply{text: "Hello."}, false))
	tr.Base = provider.Client().Transport
	client := sdk.NewClient(bedrock.WithConfig(config), option.WithBaseURL(provider.URL), option.WithHTTPClient(&http.Client{Transport: tr}))
	_, err := client.Messages.New(transport.WithConversation(t.Context(), "chat"), sdk.MessageNewParams{
		Model:     "us.anthropic.claude-sonnet-4-6",
		MaxTokens: 99,
		Tools:     []sdk.ToolUnionParam{{OfTool: &sdk.ToolParam{Name: "look up", InputSchema: sdk.ToolInputSchemaParam{Properties: struct{}{}}}}},
		Messages:  []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock("Hi."))},
	})
	must(t, err)
	return provider.Requests()[0], provider.URL
}

// verifies reports whether a request still has the signature that AWS would work out for it.
func verifies(t *testing.T, got loopback.Request, url string) bool {
	again, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+got.Target, bytes.NewReader(got.Body))
	must(t, err)
	_, names, _ := strings.Cut(got.Header.Get("Authorization"), "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	for name := range strings.SplitSeq(names, ";") {
		for _, value := range got.Header.Values(name) {
			again.Header.Add(name, value)
		}
	}
	again.Header.Del("Content-Length") // the signer counts the body itself
	signed, err := time.Parse("20060102T150405Z", got.Header.Get("X-Amz-Date"))
	must(t, err)
	sum := sha256.Sum256(got.Body)
	must(t, signer.NewSigner().SignHTTP(t.Context(), awsKeys.Value, again, hex.EncodeToString(sum[:]), "bedrock", region, signed))
	return again.Header.Get("Authorization") == got.Header.Get("Authorization")
}

func TestSignedTrafficIsOnlyObserved(t *testing.T) {
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	var log bytes.Buffer
	tr := &transport.Transport{Logger: slog.New(slog.NewTextHandler(&log, nil)), Log: &log}
	signed, url := sendToBedrock(t, aws.Config{Region: region, Credentials: awsKeys}, tr)
	if !verifies(t, signed, url) {
		t.Errorf("the signature no longer fits the request:\n%s", signed.Body)
	}
	for part, want := range map[string]bool{"its body is signed": true, "input=12": true, "dummy-id": false, "Signature=": false} {
		if strings.Contains(log.String(), part) != want {
			t.Errorf("the log has %q: %t\n%s", part, !want, &log)
		}
	}

	// The control: with a Bedrock API key nothing is signed, and the same request is changed.
	config := aws.Config{Region: region, BearerAuthTokenProvider: bedrock.NewStaticBearerTokenProvider("dummy")}
	changed, _ := sendToBedrock(t, config, &transport.Transport{Logger: slog.New(slog.DiscardHandler)})
	if !bytes.Contains(changed.Body, []byte("cache_control")) {
		t.Errorf("a request with an API key gets no marker:\n%s", changed.Body)
	}
	signed.Body = changed.Body
	if verifies(t, signed, url) {
		t.Error("the signature fits a changed body too, so this test shows nothing")
	}
}
