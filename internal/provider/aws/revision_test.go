package aws

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsBehind(t *testing.T) {
	templates := catalogue{byName: map[string]*template{
		"web":  {id: "lt-web", name: "web", latest: 3, byDefault: 2},
		"arm":  {id: "lt-arm", name: "arm", latest: 1, byDefault: 1},
		"ours": {id: "lt-ours", name: "ours", latest: 5, versions: map[int]version{1: {likeness: "a"}, 2: {}, 3: {likeness: "a"}, 5: {}}},
	}}
	from := func(name, version, instanceType string) source {
		return source{template: templateRef{"lt-" + name, name, version}, instanceType: instanceType}
	}
	perType := []source{from("web", "3", "m5.large"), from("arm", "", "m6g.large")}
	for _, tc := range []struct {
		choices  []source
		instance source
		want     string
	}{
		{[]source{from("web", "$Latest", "")}, from("web", "4", "m5.large"), ""},
		{[]source{from("web", "2", "")}, from("web", "3", "m5.large"), "launched from web version 3"},
		{[]source{from("web", "$Default", "")}, from("web", "3", "m5.large"), "launched from web version 3"},
		{[]source{from("web", "1", "")}, from("arm", "1", "m5.large"), "launched from arm version 1"},
		{[]source{from("web", "1", "")}, source{template: templateRef{"lt-old", "web", "1"}}, "launched from an earlier template named web"},
		{[]source{from("web", "1", "")}, source{}, "not launched from a template that still exists"},
		{[]source{from("web", "1", "")}, source{configuration: "old"}, "launched from launch configuration old"},
		{[]source{{configuration: "new"}}, source{configuration: "old"}, "launched from launch configuration old"},
		{[]source{{configuration: "new"}}, source{configuration: "new"}, ""},
		{[]source{{configuration: "new"}}, from("web", "1", ""), "launched from web version 1"},
		{[]source{from("ours", "3", "")}, from("ours", "1", ""), ""},
		{[]source{from("ours", "5", "")}, from("ours", "2", ""), "launched from ours version 2"},
		{perType, from("arm", "1", "m6g.large"), ""},
		{perType, from("web", "3", "m6g.large"), "launched from web version 3"},
		{perType, from("web", "3", "c5.large"), "launched as c5.large, which the group no longer uses"},
	} {
		r, err := templates.revisionOf(&group{choices: tc.choices})
		require.NoError(t, err)
		assert.Equal(t, tc.want, r.behind(tc.instance), "%v in %v", tc.instance, r)
	}

	r, err := templates.revisionOf(&group{choices: perType})
	require.NoError(t, err)
	assert.Equal(t, "arm version 1 (m6g.large) and web version 3 (m5.large)", r.String())

	for want, s := range map[string]source{
		"launch template gone (lt-gone) does not exist": from("gone", "1", ""),
		"launch template web (lt-old) does not exist":   {template: templateRef{"lt-old", "web", "1"}},
		"launch template web has no version 4":          from("web", "4", ""),
		"launch template ours has no version 4":         from("ours", "4", ""),
	} {
		_, err := templates.resolve(s)
		assert.EqualError(t, err, want)
	}
}
