package report

import (
	"cmp"
	"slices"
	"strings"
)

// groupBy collects the items that have the same key, in the order in which the keys first appear.
func groupBy[Item any, Key comparable](items []Item, keyOf func(Item) Key) (groups [][]Item) {
	places := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

func filter[Item any](items []Item, keep func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !keep(item) })
}

// distinct returns the different values that the items have, in the order in which they first appear.
func distinct[Item any, Value comparable](items []Item, valueOf func(Item) Value) (values []Value) {
	for _, group := range groupBy(items, valueOf) {
		values = append(values, valueOf(group[0]))
	}
	return values
}

// heaviest returns the count items that weigh most, in their original order.
func heaviest[Item any](items []Item, count int, weight func(Item) float64) (chosen []Item) {
	order, weights := make([]int, len(items)), make([]float64, len(items))
	for i, item := range items {
		order[i], weights[i] = i, weight(item)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	for _, i := range slices.Sorted(slices.Values(order[:min(count, len(items))])) {
		chosen = append(chosen, items[i])
	}
	return chosen
}

// An answer has at most answerLines on a screen of answerColumns. That leaves room within 30 lines for the
// warnings above it and an error below it.
const (
	answerColumns = 80
	answerLines   = 24
)

// fitted returns the answer with as many of its table's rows as fit.
func fitted(rows int, answerWith func(rows int) document) document {
	for rows = min(rows, answerLines); rows > 1; rows-- {
		if page := answerWith(rows); strings.Count(page.plain(Screen{Width: answerColumns}), "\n") <= answerLines {
			return page
		}
	}
	return answerWith(1)
}
