package outcome

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Rules give outcomes to the Pods that have no annotation.
type Rules []rule

type rule struct {
	selects func(pod *corev1.Pod) bool
	outcome Outcome
}

// ParseRules reads rules of the form SELECTOR=OUTCOME. A selector is "image=PATTERN", or a label selector.
func ParseRules(texts []string) (Rules, error) {
	var rules Rules
	for _, text := range texts {
		parsed, err := parseRule(text)
		if err != nil {
			return nil, fmt.Errorf("the simulation's rule %q: %w", text, err)
		}
		rules = append(rules, parsed)
	}
	return rules, nil
}

func parseRule(text string) (parsed rule, err error) {
	last := strings.LastIndex(text, "=")
	if last < 0 {
		return rule{}, errors.New("it must be SELECTOR=OUTCOME, such as image=nginx=crash or app=web=unready")
	}
	if parsed.outcome, err = Parse(text[last+1:]); err != nil {
		return rule{}, err
	}
	selector := strings.TrimSpace(text[:last])
	if pattern, byImage := cutWord(selector, "image"); byImage {
		parsed.selects, err = imageSelector(pattern)
		return parsed, err
	}
	selector, _ = cutWord(selector, "label")
	parsed.selects, err = labelSelector(selector)
	return parsed, err
}

// cutWord takes a word off the start of a selector, with the colon or equals sign that follows it.
func cutWord(selector, word string) (rest string, found bool) {
	if rest, found = strings.CutPrefix(selector, word+":"); found {
		return rest, true
	}
	return strings.CutPrefix(selector, word+"=")
}

func labelSelector(text string) (func(*corev1.Pod) bool, error) {
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return nil, fmt.Errorf("%q is not a label selector, such as app=web; for an image, write image=PATTERN", text)
	}
	return func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }, nil
}

// imageSelector matches whole parts of an image's name, so that the pattern can leave out the registry, the
// folders, the tag and the digest. A star stands for any text.
func imageSelector(pattern string) (func(*corev1.Pod) bool, error) {
	if pattern == "" {
		return nil, errors.New("it names no image")
	}
	literal := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	expression, err := regexp.Compile(`(^|/)` + literal + `([:@][^/]*)?$`)
	if err != nil {
		return nil, err
	}
	matches := func(container corev1.Container) bool { return expression.MatchString(container.Image) }
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Containers, matches) || slices.ContainsFunc(pod.Spec.InitContainers, matches)
	}, nil
}
