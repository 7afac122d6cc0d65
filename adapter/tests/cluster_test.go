//go:build integration && linux

package tests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const (
	superuser = "postgres"
	password  = "open sesame"
	// nobody owns the clusters when the tests run as root, which PostgreSQL refuses to be.
	nobody = 65534
	// adminLine lets the tests' own pgx connections in, whatever else a test puts in pg_hba.conf.
	adminLine = "local all postgres trust\nlocal replication postgres trust\n"
)

// harm is what no server log may ever hold, unless a test caused it on purpose.
var harm = regexp.MustCompile(`terminated by signal|PANIC|panicked|DATA RACE|AddressSanitizer|runtime error:|leak`)

type cluster struct {
	dir              string
	port, flightPort int
	postmaster       *exec.Cmd
	exited           chan struct{}
	harmedOnPurpose  bool
}

var portsTaken atomic.Int32

// freePort counts up from below the kernel's ephemeral ports, so that neither a parallel test nor an
// outgoing connection can take the port before the server binds it.
func freePort() int {
	const firstPort = 20_000
	for {
		port := firstPort + int(portsTaken.Add(1))
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err == nil && listener.Close() == nil {
			return port
		}
	}
}

func emptyCluster() (c *cluster, err error) {
	c = &cluster{port: freePort(), flightPort: freePort()}
	if c.dir, err = os.MkdirTemp("", "afs"); err != nil {
		return c, err
	}
	return c, own(c.dir)
}

func own(path string) error {
	if os.Getuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// pristine is never started. Copying it is several times quicker than another initdb.
var pristine *cluster

func initPristine() (*cluster, error) {
	c, err := emptyCluster()
	if err == nil {
		err = c.write("password", password)
	}
	if err == nil {
		err = c.run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username", superuser,
			"--auth=scram-sha-256", "--pwfile", c.path("password"), c.path("data"))
	}
	if err == nil {
		err = c.write("data/pg_hba.conf", adminLine+"host all all 127.0.0.0/8 scram-sha-256\n")
	}
	return c, err
}

func initCluster() (*cluster, error) {
	c, err := emptyCluster()
	if err == nil {
		err = c.run("cp", "--archive", pristine.path("data"), c.path("data"))
	}
	return c, err
}

// newCluster is a server of the test's own, not yet started.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c, err := initCluster()
	c.cleanUpAfter(t)
	require.NoError(t, err)
	return c
}

// startCluster is a server of the test's own that is serving Flight.
func startCluster(t *testing.T, settings ...string) *cluster {
	t.Helper()
	c := newCluster(t)
	require.NoError(t, c.start(settings...))
	require.NoError(t, c.awaitFlight())
	return c
}

func (c *cluster) cleanUpAfter(t *testing.T) {
	t.Cleanup(func() {
		defer c.destroy()
		if t.Failed() {
			t.Log(c.logTail())
		}
		require.NoError(t, c.stopCleanly())
	})
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) write(name, content string) error {
	return cmp.Or(os.WriteFile(c.path(name), []byte(content), 0o600), own(c.path(name)))
}

func (c *cluster) command(program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, arguments...)
	command.Dir, command.SysProcAttr = c.dir, &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func (c *cluster) run(program string, arguments ...string) error {
	if output, err := c.command(program, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s (is PostgreSQL's bin directory on PATH?): %w\n%s", program, err, output)
	}
	return nil
}

// configure replaces the test's settings.
func (c *cluster) configure(settings ...string) error {
	return c.write("data/postgresql.auto.conf", strings.Join(append([]string{
		fmt.Sprintf("shared_preload_libraries = '%s, pg_stat_statements'", library),
		fmt.Sprintf("arrow_flight_sql.uri = 'grpc://%s'", c.flightAddress()),
		fmt.Sprintf("port = %d", c.port),
		fmt.Sprintf("unix_socket_directories = '%s'", c.dir),
		"listen_addresses = '127.0.0.1'", "fsync = off", "shared_buffers = 16MB", "autovacuum = off", "jit = off",
		// Or a scan would start where an abandoned one stopped, and rows come in another order.
		"synchronize_seqscans = off",
		"timezone = 'UTC'", "log_line_prefix = '%m [%p] %h '", "log_min_error_statement = panic",
	}, settings...), "\n")+"\n")
}

func (c *cluster) start(settings ...string) error {
	log, err := os.OpenFile(c.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err = cmp.Or(err, c.configure(settings...)); err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	c.postmaster, c.exited = c.command("postgres", "-D", c.path("data")), make(chan struct{})
	c.postmaster.Stderr = log
	// PostgreSQL frees its memory by exiting, and measures its stack by the addresses of locals.
	c.postmaster.Env = append(
		os.Environ(),
		"LD_PRELOAD="+os.Getenv("ARROW_FLIGHT_SQL_TEST_PRELOAD"),
		"ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1",
		"UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1",
	)
	if err := c.postmaster.Start(); err != nil {
		return err
	}
	go func() {
		_ = c.postmaster.Wait()
		close(c.exited)
	}()
	if !poll(waitLimit, c.acceptsSQL) {
		return fmt.Errorf("PostgreSQL did not start:\n%s", c.logTail())
	}
	return nil
}

func (c *cluster) adminURL(database string) string {
	return fmt.Sprintf("host=%s port=%d user=%s dbname=%s client_encoding=UTF8", c.dir, c.port, superuser, database)
}

func (c *cluster) acceptsSQL() bool {
	conn, err := pgx.Connect(context.Background(), c.adminURL("postgres"))
	return err == nil && conn.Close(context.Background()) == nil
}

func (c *cluster) flightAddress() string { return "127.0.0.1:" + strconv.Itoa(c.flightPort) }

func (c *cluster) acceptsFlight() bool {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", c.flightAddress())
	return err == nil && conn.Close() == nil
}

func (c *cluster) awaitFlight() error {
	if !poll(waitLimit, c.acceptsFlight) {
		return fmt.Errorf("the gateway did not start:\n%s", c.logTail())
	}
	return nil
}

// reload applies the files as they are now, and waits until the postmaster has read them.
func (c *cluster) reload(t *testing.T) {
	t.Helper()
	loadTime := func() string {
		admin := c.admin(t, "postgres")
		defer admin.close()
		return admin.text("SELECT pg_conf_load_time()")
	}
	before := loadTime()
	require.NoError(t, c.postmaster.Process.Signal(syscall.SIGHUP))
	eventually(t, "the configuration is reloaded", func() bool { return loadTime() != before })
}

func (c *cluster) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return c.exited == nil
	}
}

func (c *cluster) stop(mode syscall.Signal) error {
	if c.hasExited() {
		return nil
	}
	if err := c.postmaster.Process.Signal(mode); err != nil {
		return err
	}
	if !poll(waitLimit, c.hasExited) {
		return fmt.Errorf("PostgreSQL did not stop:\n%s", c.logTail())
	}
	return nil
}

func (c *cluster) stopCleanly() error {
	if err := c.stop(syscall.SIGINT); err != nil {
		return err
	}
	log := c.log()
	if found := harm.FindStringIndex(log); found != nil && !c.harmedOnPurpose {
		return fmt.Errorf("the server log shows harm:\n%s", log[max(0, found[0]-1000):min(len(log), found[1]+4000)])
	}
	if strings.Contains(log, password) {
		return errors.New("the server log holds a password")
	}
	return nil
}

func (c *cluster) destroy() {
	_ = c.stop(syscall.SIGQUIT)
	_ = os.RemoveAll(c.dir)
}

func (c *cluster) log() string {
	content, _ := os.ReadFile(c.path("log"))
	return string(content)
}

func (c *cluster) logTail() string {
	log := c.log()
	return log[max(0, len(log)-4000):]
}

func (c *cluster) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func() bool { return strings.Contains(c.log(), text) })
}
