package labelmatch

import (
	"math/rand/v2"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomLabels(random *rand.Rand) labels.Set {
	set := labels.Set{}
	for range random.IntN(4) {
		set[pick(random, "a", "b", "c")] = pick(random, "1", "2", "3", "x", "")
	}
	return set
}

func TestMatcherAgreesWithTheLibrary(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 0)), 0
	// The padding makes each selector large enough to be merged by key.
	padding := "z notin (" + strings.Join(strings.Split("abcdefghijklmnopq", ""), ",") + ")"
	for range 20_000 {
		text := padding
		for range random.IntN(4) {
			text += "," + strings.ReplaceAll(pick(random,
				"K", "!K", "K=1", "K==2", "K=", "K!=1", "K in (1,2)", "K in (2,x)", "K notin (3,x)",
				"K>1", "K<3", "K<0", "K>9223372036854775807"), "K", pick(random, "a", "b"))
		}
		selector, err := labels.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		set, matcher := randomLabels(random), New(selector)
		if matcher.byKey == nil || matcher.Matches(set) != selector.Matches(set) {
			t.Fatalf("%s on %v: the library says %t", text, set, selector.Matches(set))
		}
		if selector.Matches(set) {
			matched++
		}
	}
	if matched < 5000 || matched > 15_000 {
		t.Errorf("%d of the cases matched", matched)
	}
}

func TestSelectsAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 5000 {
		stated := &metav1.LabelSelector{}
		if i%3 == 0 {
			stated.MatchLabels = randomLabels(random)
		}
		for range random.IntN(3) {
			operator := pick(random, "In", "NotIn", "Exists", "DoesNotExist")
			term := metav1.LabelSelectorRequirement{Key: pick(random, "a", "b"), Operator: metav1.LabelSelectorOperator(operator)}
			if strings.HasSuffix(operator, "In") {
				term.Values = []string{"1", pick(random, "2", "")}
			}
			stated.MatchExpressions = append(stated.MatchExpressions, term)
		}
		if i == 0 {
			stated = nil
		}
		selector, err := metav1.LabelSelectorAsSelector(stated)
		if set := randomLabels(random); err != nil || Selects(stated, set) != selector.Matches(set) {
			t.Fatalf("%v on %v: the library says otherwise (%v)", stated, set, err)
		}
	}
}
