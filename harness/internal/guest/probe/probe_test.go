package probe

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// fake takes paths and contents in turn.
func fake(t *testing.T, files ...string) system {
	root := fstest.MapFS{
		"proc/1":    {Mode: fs.ModeDir},
		"proc/self": {Mode: fs.ModeSymlink, Data: []byte("1")},
	}
	for i := 0; i < len(files); i += 2 {
		root[strings.Replace(files[i], "proc/self/", "proc/1/", 1)] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, root); err != nil {
		t.Fatal(err)
	}
	return systemAt(dir)
}

func TestBothCgroupVersionsReadAlike(t *testing.T) {
	const status, meminfo = "Cpus_allowed:\tc\nCpus_allowed_list:\t2-3\n", "MemTotal: 8 kB\nSwapTotal:  1024 kB\n"
	for name, host := range map[string]system{
		"version 1": fake(t, "proc/self/status", status, "proc/meminfo", meminfo,
			"proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n",
			"sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "4096\n",
			"sys/fs/cgroup/memory/memory.stat", "total_rss_huge 1\ntotal_rss 700\n",
			"sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n",
			"sys/fs/cgroup/cpu/cpu.stat", "throttled_time 500000000\n",
			"sys/fs/cgroup/cpuacct/cpuacct.usage", "1500000000\n"),
		"version 2": fake(t, "proc/self/status", status, "proc/meminfo", meminfo,
			"proc/self/cgroup", "0::/slice\n", "sys/fs/cgroup/cgroup.controllers", "",
			"sys/fs/cgroup/slice/memory.max", "4096\n", "sys/fs/cgroup/slice/memory.swap.max", "0\n",
			"sys/fs/cgroup/slice/memory.stat", "anon_thp 1\nanon 700\n",
			"sys/fs/cgroup/slice/memory.events", "oom 3\noom_kill 2\n",
			"sys/fs/cgroup/slice/cpu.stat", "usage_usec 1500000\nthrottled_usec 500000\n"),
	} {
		group := host.cgroup()
		got := fmt.Sprint(
			host.resources(),
			group.anonymousBytes(),
			group.memoryKills(),
			group.cpuSeconds(),
			group.throttledSeconds(),
		)
		if want := "{2-3 4096 false} 700 2 1.5 0.5"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestDroppedLimitsShow(t *testing.T) {
	const meminfo = "MemTotal: 8 kB\nSwapTotal: 8 kB"
	for _, host := range []system{
		fake(t, "proc/meminfo", meminfo, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"),
		fake(t, "proc/meminfo", meminfo, "sys/fs/cgroup/cgroup.controllers", "", "sys/fs/cgroup/memory.max", "max"),
	} {
		if got := host.resources(); got.MemoryBytes != 0 || !got.MaySwap {
			t.Errorf("got %+v", got)
		}
	}
}

func TestMachineInfoGroupsUsableSiblings(t *testing.T) {
	const cpu = "sys/devices/system/cpu/cpu"
	info, err := fake(t, "proc/self/status", "Cpus_allowed_list:\t0-2",
		"proc/cpuinfo", "model\t\t: 2\nmodel name\t: Some CPU\nflags\t\t: fpu hypervisor\n",
		cpu+"0/topology/thread_siblings_list", "0,2", cpu+"1/topology/thread_siblings_list", "1,3",
		cpu+"1/cache/index0/level", "1", cpu+"1/cache/index0/shared_cpu_list", "0-1",
		cpu+"1/cache/index3/level", "3", cpu+"1/cache/index3/shared_cpu_list", "1,3",
		cpu+"0/cpufreq/scaling_governor", "powersave", cpu+"1/cpufreq/scaling_governor", "performance",
		"sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never").machineInfo()
	m := info.Machine
	got := fmt.Sprintln(info.Cores, m.CPUModel, m.CPUs, m.Governor, m.HugePages, m.Virtualised)
	want := "[{[0 2] 0 0 0 0} {[1] 0 0 0 1}] Some CPU 3 performance,powersave madvise true\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCPUUsageCountsOnlyTheNamedCPUs(t *testing.T) {
	host := fake(
		t,
		"proc/stat",
		"cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 900 0 0 0 0 0 0 900 0 0\ncpu1 100 20 30 777 5 6 7 25 0 0\nintr 1 2 3 4 5 6 7 8 9\n",
	)
	if got := host.cpuUsage([]int{1}); got.BusySeconds != 1.5 || got.StealSeconds != 0.25 {
		t.Errorf("got %+v", got)
	}
}

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSuperviseReportsHowAProgramEnded(t *testing.T) {
	outcome, err := Supervise(t.Context(), Command{Program: script(t, "cat; echo bad >&2; exit 3"), Stdin: []byte("in")})
	if err != nil || string(outcome.Stdout) != "in" || string(outcome.Stderr) != "bad\n" ||
		outcome.Failure != "exit status 3" ||
		outcome.TimedOut {
		t.Errorf("got %+v, %v", outcome, err)
	}
	outcome, err = Supervise(t.Context(), Command{Program: script(t, "sleep 600 & wait"), Timeout: 50 * time.Millisecond})
	if err != nil || !outcome.TimedOut {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestWatchSeesAChildsWork(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	// The child works until the kernel has charged it ten ticks.
	parent := exec.CommandContext(t.Context(), script(t, `
		read go
		sh -c 'until read -r stat </proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -ge 10 ]; do :; done'
		echo done
		read end`))
	input, _ := parent.StdinPipe()
	output, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = parent.Wait() })
	requestsOut, requests := io.Pipe()
	answers, answersIn := io.Pipe()
	defer answers.Close()
	defer requests.Close()
	go func() { _ = Watch(parent.Process.Pid, "", requestsOut, answersIn) }()

	watcher := NewWatcher(requests, answers)
	if _, err := watcher.StartOrStop(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(input, strings.NewReader("\n")); err != nil {
		t.Fatal(err)
	}
	if _, err := output.Read(make([]byte, 5)); err != nil {
		t.Fatal(err)
	}
	if usage, err := watcher.StartOrStop(); err != nil || usage.CPUSeconds < 0.09 || usage.PeakAnonymousBytes == 0 {
		t.Errorf("got %+v, %v", usage, err)
	}
}
