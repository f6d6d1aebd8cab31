package render

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
)

const hostile = "a\x1b[2J\r\n::error::\u009b\u202eb"

// poison fills every text below a value, and gives each list and pointer something to hold.
func poison(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(hostile)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		poison(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		poison(value.Index(0))
	case reflect.Struct:
		for _, field := range value.Fields() {
			if field.CanSet() {
				poison(field)
			}
		}
	}
}

func TestNoTextSteersTheOutput(t *testing.T) {
	var status report.Status
	var entries []report.Entry
	poison(reflect.ValueOf(&status).Elem())
	poison(reflect.ValueOf(&entries).Elem())
	var out strings.Builder
	p, progress := New(&out), NewProgress(&out, time.Time{})
	for _, problem := range []string{hostile, ""} {
		status.Plan.Base.Problem = problem
		status.Plan.At = status.Plan.At.Add(time.Minute)
		p.Status(&status, time.Time{})
		p.Plan(status.Plan)
		p.Remainder(status.Plan)
		p.History(entries, hostile, 1)
		progress.Update(status.Plan, []string{hostile})
		out.WriteString(Markdown(status.Plan, nil))
	}
	assert.Contains(t, out.String(), `a\x1b[2J\r\n::error::\u009b\u202eb`)
	assert.NotRegexp(t, "[\x1b\r\u009b\u202e]|\n\\s*::error", out.String())
}
