// Package plainbody keeps the AWS SDK from losing a reply that comes quickly.
package plainbody

import (
	"io"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
)

// Client hides the WriteTo of request bodies from next. The SDK closes a body once the reply begins, and its
// WriteTo then fails; if net/http has not yet checked for the body's end, it drops the rest of the reply.
// Every SDK client that crosses a wire needs it, those of tests too.
func Client(next sdk.HTTPClient) sdk.HTTPClient { return client{next} }

type client struct{ next sdk.HTTPClient }

func (c client) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.next.Do(request)
}
