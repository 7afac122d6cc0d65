// Package connect logs in to the server, in the same way for every client and job.
package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/job"
)

// Target is a database of the server.
type Target struct {
	Server job.Server
	// Database replaces the one in the server's URL, unless it is empty.
	Database string
	ReadOnly bool
}

// ForCase returns the database in which a case runs.
func ForCase(server job.Server, prepared job.Case) Target {
	return Target{Server: server, Database: prepared.Database, ReadOnly: prepared.ReadOnly}
}

// url returns what both libpq and pgx are given, and apart from it the password.
func (t Target) url() (address, password string, err error) {
	parsed, err := url.Parse(t.Server.URL)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" {
		// The parser's own error would quote the password.
		return "", "", errors.New("the server's address must look like postgres://user:password@host:port/database")
	}
	// To libpq a plus sign is itself, not a space.
	parameters, err := url.ParseQuery(strings.ReplaceAll(parsed.RawQuery, "+", "%2B"))
	if err != nil {
		return "", "", errors.New("the parameters of the server's address must be percent-encoded")
	}
	if parameters.Has("sslpassword") {
		return "", "", errors.New("sslpassword would show on psql's command line: use a key that has no password")
	}
	if parsed.User != nil {
		password, _ = parsed.User.Password()
		parsed.User = url.User(parsed.User.Username())
	}
	if parameters.Has("password") {
		password = parameters.Get("password")
		parameters.Del("password")
	}
	if t.Database != "" {
		parsed.Path = "/" + t.Database
		parameters.Del("dbname")
	}
	if t.ReadOnly {
		parameters.Set("options", parameters.Get("options")+" -c default_transaction_read_only=on")
	}
	if !parameters.Has("sslmode") {
		// The default, prefer, could make only the ordinary clients pay for TLS.
		parameters.Set("sslmode", "disable")
		if strings.HasPrefix(t.Server.Flight, flightTLSScheme+":") {
			parameters.Set("sslmode", "require")
		}
	}
	parameters.Set("client_encoding", "UTF8")
	parsed.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
	return parsed.String(), password, nil
}

// Config returns the settings of a pgx connection.
func (t Target) Config() (*pgx.ConnConfig, error) {
	address, password, err := t.url()
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	if password != "" {
		config.Password = password
	}
	return config, nil
}

// Postgres opens a connection.
func (t Target) Postgres(ctx context.Context) (*pgx.Conn, error) {
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}

// Command prepares a program built on libpq, whose last argument is the
// database's URL. The password goes through the environment.
func (t Target) Command(ctx context.Context, program string, arguments ...string) (*exec.Cmd, error) {
	address, password, err := t.url()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, program, append(arguments, address)...)
	if command.Err != nil {
		return nil, fmt.Errorf("%w: install it, or add its folder to PATH", command.Err)
	}
	// psql's timings and errors are parsed, so they must not be translated.
	command.Env = append(os.Environ(), "PGPASSWORD="+password, "PGGSSENCMODE=disable", "LC_ALL=C")
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command, nil
}

// Psql prepares a psql that ignores the user's .psqlrc, never prompts and stops at the first error.
func (t Target) Psql(ctx context.Context, arguments ...string) (*exec.Cmd, error) {
	return t.Command(ctx, "psql",
		append([]string{"--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"}, arguments...)...)
}

// IgnoreEnvironment removes the PG* variables, which would steer libpq and pgx but not Flight.
func IgnoreEnvironment() error {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}
