package plan_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/instancetype"
	"github.com/trunkcompat/trunkcompat/internal/requirements"
)

// This file answers Karpenter's question a second time. It uses the product's types and keys, and none of its logic.

var (
	familyParts = regexp.MustCompile(`^([a-z]+)(-\d+tb)?(\d+)`)
	armFamily   = regexp.MustCompile(`^(a1|mac2|mac-m|[a-z]+\d+g)|-gb`)
)

// everyTypesLabels has the labels that Karpenter would give a node of each type.
var everyTypesLabels = func() (all []map[string]string) {
	for _, name := range append(slices.Clone(catalog.Embedded().InstanceTypes()), "zz9.large") {
		family, size, _ := strings.Cut(name, ".")
		labels := map[string]string{
			instancetype.KeyName: name, instancetype.KeyFamily: family, instancetype.KeySize: size, instancetype.KeyArchitecture: "amd64",
		}
		if parts := familyParts.FindStringSubmatch(family); parts != nil {
			labels[instancetype.KeyCategory], labels[instancetype.KeyGeneration] = parts[1], parts[3]
		}
		if armFamily.MatchString(family) {
			labels[instancetype.KeyArchitecture] = "arm64"
		}
		all = append(all, labels)
	}
	return all
}()

func fits(labels map[string]string, r requirements.Requirement) bool {
	value, labelled := labels[r.Key]
	number, _ := strconv.Atoi(value)
	bound, _ := strconv.Atoi(r.Values[0])
	return map[requirements.Operator]bool{
		"In": slices.Contains(r.Values, value), "NotIn": !slices.Contains(r.Values, value),
		"Gt": labelled && number > bound, "Gte": labelled && number >= bound, "Lt": labelled && number < bound,
	}[r.Operator]
}

// canLaunch reports whether a whole list, our entry among it, leaves a type to launch and meets its minValues.
func canLaunch(list []requirements.Requirement) bool {
	// The pool itself gives its nodes the team's label, whatever their type.
	list = slices.DeleteFunc(slices.Clone(list), func(r requirements.Requirement) bool { return r.Key == "example.com/team" })
	fitting := slices.Clone(everyTypesLabels)
	for _, r := range list {
		fitting = slices.DeleteFunc(fitting, func(labels map[string]string) bool { return !fits(labels, r) })
	}
	return len(fitting) > 0 && !slices.ContainsFunc(list, func(r requirements.Requirement) bool {
		values := map[string]bool{}
		for _, labels := range fitting {
			values[labels[r.Key]] = true
		}
		delete(values, "")
		return len(values) < r.MinValues
	})
}
