package latency

import (
	"cmp"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// Kubernetes' own defaults. That of the grace period depends on the version.
const (
	defaultStatus     = spec.Duration(10 * time.Second)
	defaultReport     = spec.Duration(5 * time.Minute)
	defaultLease      = spec.Duration(40 * time.Second)
	defaultToleration = spec.Duration(5 * time.Minute)
)

func defaultGrace(minorVersion int) spec.Duration {
	const raisedIn = 32
	if minorVersion > 0 && minorVersion < raisedIn {
		return spec.Duration(40 * time.Second)
	}
	return spec.Duration(50 * time.Second)
}

// span reads a duration as the components do. Zero means that it is not set.
func span(text string) spec.Duration {
	parsed, _ := time.ParseDuration(text)
	return spec.Duration(parsed)
}

func seconds(text string, unset spec.Duration) spec.Duration {
	count, err := strconv.Atoi(text)
	if err != nil {
		return unset
	}
	return spec.Duration(time.Duration(count) * time.Second)
}

func inSeconds(d spec.Duration) int { return int(d.Std() / time.Second) }

// kubeletValues are a kubelet's effective timings.
type kubeletValues struct{ status, report, lease spec.Duration }

func kubeletOf(written state.KubeletTuning) kubeletValues {
	status := span(written.UpdateFrequency)
	return kubeletValues{
		// A status frequency that is written down becomes the default of the report frequency.
		status: cmp.Or(status, defaultStatus), report: cmp.Or(span(written.ReportFrequency), status, defaultReport),
		lease: cmp.Or(seconds(written.LeaseSeconds, 0), defaultLease),
	}
}

func tolerationsOf(written state.Tuning) state.Tolerations {
	return state.Tolerations{NotReady: seconds(written.NotReadySeconds, defaultToleration), Unreachable: seconds(written.UnreachableSeconds, defaultToleration)}
}

// kubeletFor returns what to write for those timings. What we found is kept wherever it has the same effect.
func kubeletFor(to state.Timings, found state.KubeletTuning) state.KubeletTuning {
	values, written := kubeletOf(found), found
	if to.Status != 0 && to.Status != values.status {
		written.UpdateFrequency = to.Status.Std().String()
		if span(found.ReportFrequency) == 0 {
			written.ReportFrequency = defaultReport.Std().String()
		}
	}
	if to.Lease != 0 && to.Lease != values.lease {
		written.LeaseSeconds = strconv.Itoa(inSeconds(to.Lease))
	}
	return written
}

func tolerationText(to spec.Duration, found string) string {
	if seconds(found, defaultToleration) == to {
		return found
	}
	return strconv.Itoa(inSeconds(to))
}

// flaps reports whether a healthy kubelet could fall silent for as long as the grace period.
func flaps(kubelet kubeletValues, grace spec.Duration) bool {
	return grace < kubelet.lease || grace <= kubelet.lease/4+min(kubelet.status, kubelet.lease)
}
