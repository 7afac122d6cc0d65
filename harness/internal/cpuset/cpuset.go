// Package cpuset reads and writes lists of CPUs in the kernel's notation.
package cpuset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Set holds CPU numbers in rising order, each once.
type Set []int

// maxCPU is the highest number that Linux can give a CPU.
const maxCPU = 8191

// Of returns the set of the given CPUs.
func Of(cpus ...int) Set {
	return slices.Compact(slices.Sorted(slices.Values(cpus)))
}

// Parse reads a list such as "0-3,8". An empty list is the empty set.
func Parse(list string) (Set, error) {
	if strings.TrimSpace(list) == "" {
		return nil, nil
	}
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || first > last || last > maxCPU {
			return nil, fmt.Errorf("%q is not a list of CPUs: write it like 0 or 0-3,8", list)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return Of(cpus...), nil
}

func (s Set) String() string {
	var parts []string
	for start := 0; start < len(s); {
		end := start
		for end+1 < len(s) && s[end+1] == s[end]+1 {
			end++
		}
		part := strconv.Itoa(s[start])
		if end > start {
			part += "-" + strconv.Itoa(s[end])
		}
		parts = append(parts, part)
		start = end + 1
	}
	return strings.Join(parts, ",")
}

// Union returns the CPUs in either set.
func (s Set) Union(other Set) Set {
	return Of(slices.Concat(s, other)...)
}

// Without returns the CPUs of s that are not in other.
func (s Set) Without(other Set) Set {
	return slices.DeleteFunc(slices.Clone(s), func(cpu int) bool { return slices.Contains(other, cpu) })
}

// Overlaps reports whether the sets have a CPU in common.
func (s Set) Overlaps(other Set) bool {
	return len(s.Without(other)) < len(s)
}
