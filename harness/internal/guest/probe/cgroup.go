package probe

import (
	"path"
	"slices"
)

const cgroupRoot = "sys/fs/cgroup"

// A cgroup is the calling process's control group, on version 1 or 2.
type cgroup struct {
	system
	version int
	// The folders of the controllers; all the same on version 2.
	memory, cpu, cpuacct string
}

func (s system) cgroup() cgroup {
	if s.has(cgroupRoot + "/cgroup.controllers") {
		dir := s.controllerDir("")
		return cgroup{s, 2, dir, dir, dir}
	}
	return cgroup{s, 1, s.controllerDir("memory"), s.controllerDir("cpu"), s.controllerDir("cpuacct")}
}

// controllerDir follows /proc/self/cgroup, unless a container has its own
// group mounted as the root.
func (s system) controllerDir(controller string) string {
	mount := path.Join(cgroupRoot, controller)
	groups, _ := s.self.Cgroups()
	for _, group := range groups {
		// Version 2's only group lists no controllers.
		matches := slices.Contains(group.Controllers, controller) || controller == "" && len(group.Controllers) == 0
		if dir := path.Join(mount, group.Path); matches && s.has(dir) {
			return dir
		}
	}
	return mount
}

// unlimited is below version 1's way of saying "no limit", and above any machine.
const unlimited = 1 << 60

// memoryLimit returns 0 if there is none.
func (c cgroup) memoryLimit() int64 {
	file := "memory.max"
	if c.version == 1 {
		file = "memory.limit_in_bytes"
	}
	return limitOrZero(c.text(path.Join(c.memory, file)))
}

func limitOrZero(text string) int64 {
	if limit := leadingNumber(text); limit < unlimited {
		return limit
	}
	return 0
}

func (c cgroup) maySwap() bool {
	if _, swap := c.memoryAndSwap(); swap == 0 {
		return false
	}
	if c.version == 2 {
		return c.text(path.Join(c.memory, "memory.swap.max")) != "0"
	}
	withSwap := limitOrZero(c.text(path.Join(c.memory, "memory.memsw.limit_in_bytes")))
	return withSwap == 0 || withSwap > c.memoryLimit()
}

func (c cgroup) cpuSeconds() float64 {
	if c.version == 1 {
		return float64(leadingNumber(c.text(path.Join(c.cpuacct, "cpuacct.usage")))) / 1e9
	}
	return float64(c.number(path.Join(c.cpu, "cpu.stat"), "usage_usec")) / 1e6
}

func (c cgroup) throttledSeconds() float64 {
	if c.version == 1 {
		return float64(c.number(path.Join(c.cpu, "cpu.stat"), "throttled_time")) / 1e9
	}
	return float64(c.number(path.Join(c.cpu, "cpu.stat"), "throttled_usec")) / 1e6
}

func (c cgroup) anonymousBytes() int64 {
	key := "anon"
	if c.version == 1 {
		key = "total_rss"
	}
	return c.number(path.Join(c.memory, "memory.stat"), key)
}

func (c cgroup) memoryKills() int64 {
	file := "memory.events"
	if c.version == 1 {
		file = "memory.oom_control"
	}
	return c.number(path.Join(c.memory, file), "oom_kill")
}

// A Resources is the limits in force on the calling process.
type Resources struct {
	CPUs        string `json:"cpus"`
	MemoryBytes int64  `json:"memory_bytes"` // 0 if not capped
	MaySwap     bool   `json:"may_swap"`
}

func (s system) resources() Resources {
	cpus, _ := s.allowedCPUs() // an empty list shows as a limit that did not hold
	group := s.cgroup()
	return Resources{CPUs: cpus.String(), MemoryBytes: group.memoryLimit(), MaySwap: group.maySwap()}
}
