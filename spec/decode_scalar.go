package spec

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) scalar(node *yaml.Node, out reflect.Value, f *field) {
	if node.Kind != yaml.ScalarNode {
		d.notScalar(node)
		return
	}
	if d.hasLookalike(node) {
		return
	}
	var problem string
	switch target := out.Addr().Interface().(type) {
	case *string:
		problem = readText(node.Value, target, f)
	case *int:
		problem = readInt(node.Value, target, f)
	case *float64:
		problem = readFloat(node.Value, target)
	case *bool:
		problem = readBool(node.Value, target)
	case *Duration:
		problem = readDuration(node.Value, target, f)
	case enumeration:
		problem = readEnumeration(node.Value, target, out)
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(node.Value)); err != nil {
			problem = err.Error()
		}
	}
	if problem != "" {
		d.fault(node, "%s %s", excerpt(node.Value), problem)
	}
}

func (d *decoder) notScalar(node *yaml.Node) {
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode {
		d.fault(node, "is not a single value: %s", unrendered)
		return
	}
	d.fault(node, "is %s, not a single value; write one value, in quotes if it holds punctuation", describe(node))
}

// hasLookalike reports a stray character in unquoted text. In quotes it is taken as meant.
func (d *decoder) hasLookalike(node *yaml.Node) bool {
	offset, cause := lookalike(node.Value)
	if cause == "" || node.Style != 0 {
		return false
	}
	if len(d.path) > 0 {
		d.markBroken()
		cause = "in " + d.here() + ", " + cause
	}
	if !d.m.defaults.owns(node) {
		d.m.report(&yaml.Node{Line: node.Line, Column: node.Column + len([]rune(node.Value[:offset]))}, cause)
	}
	return true
}

// The functions that read a scalar return what is wrong with it and the cure, or "".

func readText(text string, out *string, f *field) string {
	switch {
	case !f.format.accepts(text):
		return "is not " + f.format.noun + "; " + f.format.cure
	case f.min != "" && text == "":
		return "is empty; fill it in"
	case f.max != "" && len(text) > number(f.max):
		return "is too long; keep to " + f.max + " bytes"
	}
	*out = text
	return ""
}

func readInt(text string, out *int, f *field) string {
	value, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
	if err != nil {
		return "is not a whole number in range; write plain digits, such as 3"
	}
	if (f.min != "" && int(value) < number(f.min)) || (f.max != "" && int(value) > number(f.max)) {
		return f.outOfRange()
	}
	*out = int(value)
	return ""
}

func readFloat(text string, out *float64) string {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return "is not a number; write plain digits with a point, such as 0.01"
	}
	*out = value
	return ""
}

func readBool(text string, out *bool) string {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		*out = true
	case "false", "no", "off":
		*out = false
	default:
		return "is neither true nor false; write one of them"
	}
	return ""
}

func readDuration(text string, out *Duration, f *field) string {
	var value Duration
	if err := value.UnmarshalText([]byte(text)); err != nil {
		return err.Error()
	}
	if value == 0 && f.never && f.min != "" {
		return "is not positive; write a longer time, or never to turn it off"
	}
	if (f.min != "" && value < duration(f.min)) || (f.max != "" && value > duration(f.max)) {
		return f.outOfRange()
	}
	*out = value
	return ""
}

func readEnumeration(text string, enum enumeration, out reflect.Value) string {
	if _, isDay := enum.(*Day); isDay {
		for day := range time.Weekday(7) {
			if strings.EqualFold(text, day.String()) {
				text = day.String()[:3]
			}
		}
		if strings.ContainsAny(text, "-, ") {
			return "is not one day; list each day, as in [Mon, Tue, Wed]"
		}
	}
	value := canonical(text, enum.values())
	if value == "" {
		return "is not a known value; " + suggest(text, enum.values())
	}
	out.SetString(value)
	return ""
}

func (f *field) outOfRange() string {
	switch {
	case f.max == "":
		return "is too small; write at least " + f.min
	case f.min == "":
		return "is too large; write at most " + f.max
	default:
		return "is out of range; write " + f.min + " to " + f.max
	}
}

// number and duration read a bound from a struct tag. A test checks that every tag is valid.
func number(tag string) int {
	value, _ := strconv.Atoi(tag)
	return value
}

func duration(tag string) (value Duration) {
	_ = value.UnmarshalText([]byte(tag))
	return value
}
