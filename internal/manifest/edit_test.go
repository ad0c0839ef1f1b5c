package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

const header = "apiVersion: karpenter.sh/v1\nkind: NodePool\n"

// pool returns a NodePool with the given lines as its spec.template.spec.
func pool(lines ...string) string {
	return header + "metadata:\n  name: web\nspec:\n  template:\n    spec:\n      " + strings.Join(lines, "\n      ") + "\n"
}

// annotated returns a NodePool without requirements, with the given lines in its metadata.
func annotated(lines ...string) string {
	return strings.Replace(pool("requirements: []"), "metadata:\n", "metadata:\n  "+strings.Join(lines, "\n  ")+"\n", 1)
}

func allow(types ...string) *requirements.Entry {
	return &requirements.Entry{Operator: requirements.In, Types: types}
}

var someTypes = allow("c5.large", "c5.xlarge", "m5.large")

// ours returns the entry for someTypes as an item of a block list.
func ours(indent string) string {
	return strings.ReplaceAll(indent+`- key: node.kubernetes.io/instance-type
  operator: In
  values: [managed-by.trunkcompat,
    c5.large, c5.xlarge,
    m5.large]`, "\n", "\n      "+indent)
}

// edit gives every pool in text the same entry.
func edit(text string, entry *requirements.Entry) (string, error) {
	f, err := parse("pool.yaml", []byte(text))
	if err != nil {
		return "", err
	}
	entries := map[*Pool]*requirements.Entry{}
	for _, p := range f.Pools {
		entries[p] = entry
	}
	edited, err := f.Edit(entries)
	if err != nil {
		return "", err
	}
	return string(edited.Data), nil
}

func expectEdit(t *testing.T, text string, entry *requirements.Entry, want string) {
	t.Helper()
	got, err := edit(text, entry)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

const (
	arch   = "{key: kubernetes.io/arch, operator: Exists}"
	inFlow = "{key: node.kubernetes.io/instance-type, operator: In, values: [managed-by.trunkcompat,"
)

var additions = []struct {
	name, before, after string
	// oneWay is set where removing the entry leaves an empty list, not the original.
	oneWay bool
}{
	{name: "a list without indentation",
		before: pool("requirements:", "- key: a", "  operator: Exists", "expireAfter: 1h"),
		after:  pool("requirements:", "- key: a", "  operator: Exists", ours(""), "expireAfter: 1h")},
	{name: "an indented list",
		before: pool("requirements:", "  - key: a", "    operator: In", "    values:", "      - 'it''s'"),
		after:  pool("requirements:", "  - key: a", "    operator: In", "    values:", "      - 'it''s'", ours("  "))},
	{name: "comments between the entries and after them",
		before: pool("requirements: # größe 日本 🙂", "# one", "- key: a", "  operator: In", "  values:", "  - x # two", "  # - y", "", "# three", "expireAfter: 1h"),
		after:  pool("requirements: # größe 日本 🙂", "# one", "- key: a", "  operator: In", "  values:", "  - x # two", "  # - y", ours(""), "", "# three", "expireAfter: 1h")},
	{name: "no final newline",
		before: strings.TrimSuffix(pool("requirements:", "- key: a", "  operator: Exists"), "\n"),
		after:  strings.TrimSuffix(pool("requirements:", "- key: a", "  operator: Exists", ours("")), "\n")},
	{name: "a last value over several lines",
		before: pool("requirements:", "- operator: Exists", "  key: >-", "    a", "expireAfter: 1h"),
		after:  pool("requirements:", "- operator: Exists", "  key: >-", "    a", ours(""), "expireAfter: 1h")},
	{name: "brackets that close on a line of their own",
		before: pool("requirements:", "- key: a", "  operator: In", `  values: ["x", # ]`, "  ]"),
		after:  pool("requirements:", "- key: a", "  operator: In", `  values: ["x", # ]`, "  ]", ours(""))},
	{name: "a dash on a line of its own",
		before: pool("requirements:", "-", "  key: a", "  operator: Exists"),
		after:  pool("requirements:", "-", "  key: a", "  operator: Exists", ours(""))},
	{name: "entries as flow maps",
		before: pool("requirements:", "- "+arch),
		after:  pool("requirements:", "- "+arch, "- "+inFlow, "    c5.large, c5.xlarge,", "    m5.large]}")},
	{name: "a flow list on one line, after wide characters",
		before: pool("requirements: [{key: a, note: 日本🙂, operator: Exists}] # c"),
		after:  pool("requirements: [{key: a, note: 日本🙂, operator: Exists}, "+inFlow, "  c5.large, c5.xlarge,", "  m5.large]}] # c")},
	{name: "a flow list over several lines",
		before: pool("requirements: [", "  "+arch+" # c", "]"),
		after:  pool("requirements: [", "  "+arch+", # c", "  "+inFlow, "    c5.large, c5.xlarge,", "    m5.large]}", "]")},
	{name: "a flow list with a trailing comma",
		before: pool("requirements: [", "  "+arch+",", "]"),
		after:  pool("requirements: [", "  "+arch+",", "  "+inFlow, "    c5.large, c5.xlarge,", "    m5.large]},", "]")},
	{name: "an empty list",
		before: pool("requirements: [] # none", "taints:", "- key: a"),
		after:  pool("requirements: # none", ours(""), "taints:", "- key: a")},
	{name: "an empty list with an anchor",
		before: pool("requirements: &r []"),
		after:  pool("requirements: &r", ours("  "))},
	{name: "requirements without a value", oneWay: true,
		before: pool("requirements:", "expireAfter: 1h"),
		after:  pool("requirements:", ours("  "), "expireAfter: 1h")},
	{name: "null requirements", oneWay: true,
		before: pool("requirements: ~"),
		after:  pool("requirements:", ours("  "))},
	{name: "missing requirements", oneWay: true,
		before: pool("expireAfter: 1h"),
		after:  pool("expireAfter: 1h", "requirements:", ours("  "))},
	{name: "other documents",
		before: "%YAML 1.1\n---\n# only a comment\n---\n---\nkind: EC2NodeClass\nspec: {userData: \"\\t\"}\n--- # pool\n" + pool("requirements: []") + "...\n",
		after:  "%YAML 1.1\n---\n# only a comment\n---\n---\nkind: EC2NodeClass\nspec: {userData: \"\\t\"}\n--- # pool\n" + pool("requirements:", ours("  ")) + "...\n"},
	{name: "a comment in Latin-1",
		before: pool("requirements: [] # gr\xf6\xdfe"),
		after:  pool("requirements: # gr\xf6\xdfe", ours("  "))},
	{name: "a placeholder in brackets",
		before: pool("requirements:", "- key: kubernetes.io/arch", "  operator: In", "  values: [${ARCH}]"),
		after:  pool("requirements:", "- key: kubernetes.io/arch", "  operator: In", "  values: [${ARCH}]", ours(""))},
	{name: "a list that two pools share through an anchor",
		before: list(pool("requirements: &shared", "- key: a", "  operator: Exists"), pool("requirements: *shared")),
		after:  list(pool("requirements: &shared", "- key: a", "  operator: Exists", ours("")), pool("requirements: *shared"))},
	{name: "a template that two pools share through a merge key",
		before: list(pool("&t", "requirements: []"), pool("<<: *t", "expireAfter: 1h")),
		after:  list(pool("&t", "requirements:", ours("  ")), pool("<<: *t", "expireAfter: 1h"))},
}

// list returns the objects as the items of a List.
func list(objects ...string) string {
	text := "apiVersion: v1\nkind: List\nitems:\n"
	for _, object := range objects {
		text += "- " + strings.ReplaceAll(strings.TrimSuffix(object, "\n"), "\n", "\n  ") + "\n"
	}
	return text
}

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
		return encoded
	}
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

var forms = map[string]func(string) string{
	"clean":           func(text string) string { return text },
	"CRLF":            crlf,
	"CR":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"byte-order mark": func(text string) string { return byteOrderMark + text },
	"UTF-16LE":        utf16(unicode.LittleEndian),
	"UTF-16BE":        utf16(unicode.BigEndian),
}

func TestAddingAndRemovingTheEntry(t *testing.T) {
	for _, tc := range additions {
		for form, save := range forms {
			t.Run(tc.name+"/"+form, func(t *testing.T) {
				before, after := save(tc.before), save(tc.after)
				expectEdit(t, before, someTypes, after)
				expectEdit(t, before, nil, before)
				expectEdit(t, after, someTypes, after)
				if !tc.oneWay {
					expectEdit(t, after, nil, before)
				}
				stale, err := edit(before, allow("a1.large"))
				if err != nil {
					t.Fatal(err)
				}
				expectEdit(t, stale, someTypes, after)
			})
		}
	}
}

func TestTidyingUp(t *testing.T) {
	const stale = "- key: node.kubernetes.io/instance-type\n        operator: NotIn\n        values:\n        - managed-by.trunkcompat\n        - a1.large"
	sorted := pool("requirements:", "- {key: node.kubernetes.io/instance-type, operator: In, values: [c5.large, c5.xlarge, m5.large, managed-by.trunkcompat]}")
	for _, tc := range []struct {
		name, before string
		entry        *requirements.Entry
		after        string
	}{
		{"an entry in the middle moves to the end",
			pool("requirements:", stale, "# mine", "- key: a", "  operator: Exists"), someTypes,
			pool("requirements:", "# mine", "- key: a", "  operator: Exists", ours(""))},
		{"two entries become one", pool("requirements:", stale, stale), someTypes, pool("requirements:", ours(""))},
		{"an entry that a tool has sorted stays", sorted, someTypes, sorted},
		{"an entry that a tool has sorted is still ours", sorted, nil, pool("requirements: []")},
		{"the user's own list of types is not ours",
			pool("requirements:", "- {key: node.kubernetes.io/instance-type, operator: In, values: [c5.large]}"), nil,
			pool("requirements:", "- {key: node.kubernetes.io/instance-type, operator: In, values: [c5.large]}")},
		{"entries around the user's in a flow list",
			pool("requirements: [" + inFlow + "]}, " + arch + ", " + inFlow + "]}, " + inFlow + "]}]"), nil, pool("requirements: [" + arch + "]")},
		{"the operator's annotations go",
			annotated("annotations:", "  trunkcompat.io/policies: a,b", "  team: web # ours", `  "trunkcompat.io/revision": "1"`), nil,
			annotated("annotations:", "  team: web # ours")},
		{"annotations go altogether with the last one",
			annotated("annotations:", "  # kept", "  trunkcompat.io/policies: a", "uid: x"), nil, annotated("  # kept", "uid: x")},
		{"annotations in braces",
			annotated("annotations: {trunkcompat.io/policies: a, team: web}"), nil, annotated("annotations: {team: web}")},
		{"only ours in braces", annotated("annotations: {trunkcompat.io/policies: a}", "uid: x"), nil, annotated("uid: x")},
	} {
		t.Run(tc.name, func(t *testing.T) { expectEdit(t, tc.before, tc.entry, tc.after) })
	}
}

func asJSON(t testing.TB, text, indent string) string {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if indent == "" {
		return string(data) + "\n"
	}
	var out bytes.Buffer
	if err := json.Indent(&out, data, "", indent); err != nil {
		t.Fatal(err)
	}
	return out.String() + "\n"
}

func TestJSONStaysJSON(t *testing.T) {
	for _, tc := range []struct{ before, after string }{
		{pool("requirements: []"), pool("requirements:", ours(""))},
		{pool("requirements:", "- "+arch), pool("requirements:", "- "+arch, ours(""))},
	} {
		for _, indent := range []string{"", "  ", "    ", "\t"} {
			for form, save := range forms {
				t.Run(fmt.Sprintf("%q/%s", indent, form), func(t *testing.T) {
					// YAML parsers refuse these escapes, and a stream has no separators.
					before := strings.Replace(asJSON(t, tc.before, indent), `"web"`, `"w\/b\ud83d\ude42"`, 1)
					before += before
					got, err := edit(save(before), someTypes)
					if err != nil {
						t.Fatal(err)
					}
					f, err := parse("", []byte(got))
					if err != nil || len(f.Pools) != 2 || !f.docs[1].isJSON {
						t.Fatalf("%v\n%s", err, got)
					}
					if want := strings.Replace(asJSON(t, tc.after, ""), "web", "w/b🙂", 1); string(f.Pools[1].JSON)+"\n" != want {
						t.Errorf("got %s, want %s", f.Pools[1].JSON, want)
					}
					if lines := len(f.src.lines) - 1; indent == "" && lines != 2 {
						t.Errorf("two lines became %d", lines)
					}
					expectEdit(t, got, someTypes, got)
					expectEdit(t, got, nil, save(before))
				})
			}
		}
	}
}

func TestJSONGetsItsOwnIndentation(t *testing.T) {
	got, err := edit(asJSON(t, pool("requirements:", "- "+arch), "\t"), someTypes)
	want := strings.ReplaceAll(`},
{
	"key": "node.kubernetes.io/instance-type",
	"operator": "In",
	"values": ["managed-by.trunkcompat",
		"c5.large", "c5.xlarge",
		"m5.large"]
}`, "\n", "\n\t\t\t\t\t")
	if err != nil || !strings.Contains(got, want) {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestANewFamilyIsOneNewLine(t *testing.T) {
	var large []string
	for size := range 30 {
		large = append(large, fmt.Sprintf("m5.%dxlarge", size))
	}
	before, _ := edit(pool("requirements: []"), allow(append([]string{"a1.large"}, large...)...))
	after, _ := edit(before, allow(append([]string{"a1.large", "c8a.large", "c8a.xlarge"}, large...)...))
	if without := strings.Replace(after, "            c8a.large, c8a.xlarge,\n", "", 1); without == after || without != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	for line := range strings.SplitSeq(after, "\n") {
		if len(line) > lineWidth {
			t.Errorf("too long: %s", line)
		}
	}
}

func TestAnEditThatWouldChangeSomethingElseIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"the other pool is not selected": list(pool("requirements: &r", "- "+arch), pool("requirements: *r")),
		"another field shares the list":  pool("requirements: &r", "- "+arch, "taints: *r"),
	} {
		t.Run(name, func(t *testing.T) {
			f, err := parse("pool.yaml", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if _, err = f.Edit(map[*Pool]*requirements.Entry{f.Pools[0]: someTypes}); err == nil || !strings.Contains(err.Error(), "shared through YAML anchors (*r on line") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func FuzzEdit(f *testing.F) {
	for _, tc := range additions {
		f.Add(tc.before)
		f.Add(crlf(tc.after))
	}
	f.Add(asJSON(f, pool("requirements:", "- "+arch, ours("")), " "))
	f.Add(asJSON(f, annotated("annotations: {trunkcompat.io/policies: a}"), ""))
	f.Add(annotated("annotations: !!map &a", "  ? trunkcompat.io/revision", "  : |", "    x"))
	f.Fuzz(func(t *testing.T, text string) {
		once, err := edit(text, someTypes)
		if err != nil {
			return
		}
		expectEdit(t, once, someTypes, once)
		before, _ := parse("", []byte(text))
		after, _ := parse("", []byte(once))
		if len(before.docs) != len(after.docs) || len(before.Pools) != len(after.Pools) {
			t.Fatalf("the edit changed what the file holds:\n%s", once)
		}
		for _, p := range after.Pools {
			if !bytes.Contains(p.JSON, []byte(requirements.Marker)) {
				t.Fatalf("no entry in %s", p.JSON)
			}
		}
		if removed, err := edit(once, nil); err == nil {
			expectEdit(t, removed, nil, removed)
		}
	})
}
