package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// sleepByWindow commits a window that opens now, and that outlasts any test.
func (w *town) sleepByWindow() (end time.Time) {
	start := time.Now().UTC().Truncate(time.Second).Add(-time.Minute)
	end = start.Add(8 * time.Hour)
	w.window = fmt.Sprintf("{start: %s, end: %s}", start.Format(time.RFC3339), end.Format(time.RFC3339))
	w.awaitCommit(w.push("Sleep now"))
	return end
}

// skipNight stands in for the clock while no daemon is alive. The window's end moves to now, in the stored source and
// in a commit, which it returns. The scheduled actions, which must be due at that time, then run.
func (w *town) skipNight(end, due time.Time) (commit string) {
	w.t.Helper()
	planned, now := end.Format(time.RFC3339), time.Now().UTC().Format(time.RFC3339)
	w.editStoredSource(planned, now)
	w.window = strings.Replace(w.window, planned, now, 1)
	commit = w.push("End the night")
	for _, g := range w.AWS.Groups() {
		for _, action := range g.Scheduled {
			assert.WithinDuration(w.t, due, action.At, 0, "%s of %s", action.Name, g.Name)
			w.await("a scheduled action to move", func(ctx context.Context) error {
				_, err := w.AWS.AutoScaling().PutScheduledUpdateGroupAction(ctx, &autoscaling.PutScheduledUpdateGroupActionInput{
					AutoScalingGroupName: &g.Name, ScheduledActionName: &action.Name, StartTime: new(time.Now().Add(time.Second)),
					MinSize: action.Min, MaxSize: action.Max, DesiredCapacity: action.Desired,
				})
				return err
			})
		}
	}
	return commit
}

func (w *town) editStoredSource(from, to string) {
	w.t.Helper()
	const key = "data.json.gz"
	secrets := w.Client.CoreV1().Secrets("kube-system")
	secret, err := secrets.Get(w.ctx, "nodetide-source", metav1.GetOptions{})
	require.NoError(w.t, err)
	reader, err := gzip.NewReader(bytes.NewReader(secret.Data[key]))
	require.NoError(w.t, err)
	plain, err := io.ReadAll(reader)
	require.NoError(w.t, err)
	require.Contains(w.t, string(plain), from)

	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = io.WriteString(writer, strings.ReplaceAll(string(plain), from, to))
	require.NoError(w.t, err)
	require.NoError(w.t, writer.Close())
	secret.Data[key] = packed.Bytes()
	_, err = secrets.Update(w.ctx, secret, metav1.UpdateOptions{})
	require.NoError(w.t, err)
}
