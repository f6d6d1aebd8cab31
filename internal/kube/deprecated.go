package kube

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/k8stext"
	"github.com/nodetide/nodetide/internal/model/world"
)

// metricsLife is how long the API server's metrics are used before they are read again.
const metricsLife = time.Minute

type heldDeprecated struct {
	world.DeprecatedAPIs
	readAt time.Time
}

// followDeprecated asks whichever API server this process is connected to.
func (c *Client) followDeprecated(ctx context.Context, wanted bool, held heldDeprecated) heldDeprecated {
	switch {
	case !wanted:
		return heldDeprecated{}
	case time.Since(held.readAt) < metricsLife:
		return held
	}
	apis, err := c.readDeprecated(ctx)
	held = heldDeprecated{world.DeprecatedAPIs{Read: world.Observed(), APIs: apis}, time.Now()}
	if err != nil {
		held.Read = world.Failed(fmt.Errorf("reading the API server's /metrics: %w", err))
	}
	return held
}

func (c *Client) readDeprecated(ctx context.Context) ([]world.DeprecatedAPI, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.api.CoreV1().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var lines []string
	scanner := bufio.NewScanner(body)
	for scanner.Scan() {
		if strings.HasPrefix(scanner.Text(), k8stext.DeprecatedMetric+"{") {
			lines = append(lines, scanner.Text())
		}
	}
	apis, err := k8stext.DeprecatedAPIs(lines)
	return apis, cmp.Or(scanner.Err(), err)
}
