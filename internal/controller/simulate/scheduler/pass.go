package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// pass decides on some Pods. It counts each as placed before that is written.
type pass struct {
	*scheduler
	// nodes is in order of name.
	nodes  []*corev1.Node
	loaded map[string]*load
	// placed has the Pods that this pass has placed, and repelling those of them that have anti-affinity.
	placed, repelling []resident
	// indexed has the Pods that were on Nodes before, by the terms of the index that the pass has asked for.
	indexed map[string][]resident
	// matched has the volumes that this pass has chosen for claims, and promised their names.
	matched  map[types.UID]*corev1.PersistentVolume
	promised sets.Set[string]
}

// resident is a Pod on a Node.
type resident struct {
	pod  *corev1.Pod
	node *corev1.Node
}

// filter returns the reasons for which a Node cannot take a Pod.
type filter func(node *corev1.Node) []string

func newPass(s *scheduler) *pass {
	p := &pass{
		scheduler: s, nodes: s.Nodes.In(""), loaded: map[string]*load{}, indexed: map[string][]resident{},
		matched: map[types.UID]*corev1.PersistentVolume{}, promised: sets.New[string](),
	}
	slices.SortFunc(p.nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return p
}

func (p *pass) residents(pods []*corev1.Pod) (found []resident) {
	for _, pod := range pods {
		if node := p.Nodes.Get(cluster.Key{Name: pod.Spec.NodeName}); node != nil && takesRoom(pod) {
			found = append(found, resident{pod, node})
		}
	}
	return found
}

func (p *pass) residentsWith(term string) []resident {
	if _, known := p.indexed[term]; !known {
		p.indexed[term] = p.residents(p.pods.Find(term))
	}
	return p.indexed[term]
}

func (p *pass) loadOf(node *corev1.Node) *load {
	if p.loaded[node.Name] == nil {
		p.loaded[node.Name] = p.loads.of(node.Name)
	}
	return p.loaded[node.Name]
}

func (p *pass) decide(pod *corev1.Pod) decision {
	if len(p.nodes) == 0 {
		return decision{pod: pod, refusal: "no nodes available to schedule pods"}
	}
	refuse := func(why string) decision {
		return decision{pod: pod, refusal: fmt.Sprintf("0/%d nodes are available: %s.", len(p.nodes), why)}
	}
	if len(affinityOf(pod))+len(antiAffinityOf(pod))+len(pod.Spec.TopologySpreadConstraints) > maxTerms {
		return refuse(fmt.Sprintf("the simulation takes at most %d required Pod affinity terms and spread constraints", maxTerms))
	}
	claims, lack := p.claimsOf(pod)
	if lack != "" {
		return refuse(lack)
	}
	needs := demandOf(pod)
	filters := []filter{nodeFilter(pod), p.roomFilter(needs), p.volumeFilter(claims), p.spreadFilter(pod), p.affinityFilter(pod)}
	preferred := preferencesOf(pod)
	// Among many Nodes, a few that fit are choice enough, unless the Pod has preferences.
	enough := 8
	if preferred != nil {
		enough = len(p.nodes)
	}
	fitting, reasons := p.search(filters, enough)
	if len(fitting) == 0 {
		var counted []string
		for reason, nodes := range reasons {
			counted = append(counted, fmt.Sprint(nodes, " ", reason))
		}
		slices.Sort(counted)
		return refuse(strings.Join(counted, ", "))
	}
	best := slices.MinFunc(fitting, func(a, b *corev1.Node) int {
		loadA, loadB := p.loadOf(a), p.loadOf(b)
		return cmp.Or(cmp.Compare(aversion(pod, preferred, a), aversion(pod, preferred, b)),
			cmp.Compare(loadA.byController[needs.controller], loadB.byController[needs.controller]),
			cmp.Compare(loadA.amounts[corev1.ResourcePods], loadB.amounts[corev1.ResourcePods]))
	})
	matches, against := p.matchOn(best, claims)
	if against != nil {
		return refuse(against[0]) // a volume has changed since the search, which calls for another pass
	}
	p.promise(matches)
	p.loadOf(best).add(needs, 1)
	p.placed = append(p.placed, resident{pod, best})
	if len(antiAffinityOf(pod)) > 0 {
		p.repelling = append(p.repelling, resident{pod, best})
	}
	return decision{pod: pod, node: best.Name, matches: matches}
}

// search goes round the Nodes until it has enough that pass the filters. It counts the reasons against the others.
func (p *pass) search(filters []filter, enough int) (fitting []*corev1.Node, reasons map[string]int) {
	reasons = map[string]int{}
	for left := len(p.nodes); left > 0 && len(fitting) < enough; left-- {
		p.cursor %= len(p.nodes)
		node := p.nodes[p.cursor]
		p.cursor++
		var against []string
		for i := 0; i < len(filters) && against == nil; i++ {
			if filters[i] != nil {
				against = filters[i](node)
			}
		}
		if against == nil {
			fitting = append(fitting, node)
		}
		for _, reason := range against {
			reasons[reason]++
		}
	}
	return fitting, reasons
}

func preferencesOf(pod *corev1.Pod) *nodeaffinity.PreferredSchedulingTerms {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return nil
	}
	// Terms that cannot be read express no preference.
	terms, _ := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	return terms
}

// aversion is lowest for the Nodes that a Pod prefers, and that do not prefer to be without it.
func aversion(pod *corev1.Pod, preferred *nodeaffinity.PreferredSchedulingTerms, node *corev1.Node) (score int64) {
	const perTaint = 1000
	for i, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !cluster.Tolerates(pod.Spec.Tolerations, &node.Spec.Taints[i]) {
			score += perTaint
		}
	}
	if preferred != nil {
		score -= preferred.Score(node)
	}
	return score
}
