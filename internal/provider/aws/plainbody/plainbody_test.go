package plainbody

import (
	"io"
	"net/http"
	"strings"
	"testing"

	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"
)

func TestABodyEndsCleanlyAfterAQuickReply(t *testing.T) {
	var body io.Reader
	quick := smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		body = request.Body
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
	request, err := smithyhttp.NewStackRequest().(*smithyhttp.Request).SetStream(strings.NewReader("Action=Test"))
	require.NoError(t, err)
	_, _, err = smithyhttp.NewClientHandlerWithOptions(Client(quick)).Handle(t.Context(), request)
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, body)
	require.NoError(t, err)
}
