// Package instancetype reads from the name of an EC2 instance type what kind of image it needs.
package instancetype

import (
	"regexp"
	"slices"
	"strings"
)

// A family is written as its series, its generation and its options, as in c7gn.
var family = regexp.MustCompile(`^([a-z]+)([0-9]*)([-a-z0-9]*)\.`)

func parse(name string) (series, generation, options string) {
	if parts := family.FindStringSubmatch(name); parts != nil {
		return parts[1], parts[2], parts[3]
	}
	return "", "", ""
}

// ARM reports whether the type has a Graviton or Grace processor.
func ARM(name string) bool {
	series, generation, options := parse(name)
	return series+generation == "a1" || strings.HasPrefix(options, "g") || strings.Contains(options, "-gb")
}

// NVIDIA reports whether the type has GPUs that need NVIDIA's drivers.
func NVIDIA(name string) bool {
	series, _, options := parse(name)
	return slices.Contains([]string{"g", "gr", "p"}, series) && options != "ad"
}

// Neuron reports whether the type has Inferentia or Trainium chips.
func Neuron(name string) bool {
	series, _, _ := parse(name)
	return series == "inf" || series == "trn"
}

// AMIType returns the type of EKS's own image that suits the instance types. The system is AL2023, AL2 or BOTTLEROCKET.
func AMIType(system string, names []string) string {
	arm, nvidia, neuron := slices.ContainsFunc(names, ARM), slices.ContainsFunc(names, NVIDIA), slices.ContainsFunc(names, Neuron)
	base := system + "_x86_64"
	if arm {
		base = system + "_ARM_64"
	}
	switch {
	case system == "AL2" && !arm && (nvidia || neuron):
		return base + "_GPU"
	case system == "AL2":
		return base
	case nvidia:
		return base + "_NVIDIA"
	case system != "AL2023":
		return base
	case neuron:
		return base + "_NEURON"
	}
	return base + "_STANDARD"
}
