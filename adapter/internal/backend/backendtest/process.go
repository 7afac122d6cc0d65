package backendtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
)

var errInFailedTransaction = sqlstate.Errorf(sqlstate.InFailedSQLTransaction, "current transaction is aborted")

// process is one backend.
type process struct {
	server *Server
	wire   *pgproto3.Backend

	statements map[string]string
	portal     string
	// status is that of ReadyForQuery, and uncommitted the rows that the transaction has added.
	status      byte
	uncommitted []int
	locked      bool

	running atomic.Pointer[context.CancelFunc]
	stopped atomic.Bool
}

func (p *process) Signal(os.Signal) error {
	p.stopped.Store(true)
	return nil
}

func (p *process) Release() error { return nil }

// cancel does nothing between statements, as in PostgreSQL.
func (p *process) cancel() {
	if p != nil && p.running.Load() != nil {
		(*p.running.Load())()
	}
}

func (p *process) serve(pid uint32) {
	p.wire.Send(&pgproto3.AuthenticationOk{})
	p.wire.Send(&pgproto3.ParameterStatus{Name: "arrow_flight_sql.client", Value: "checked"})
	p.wire.Send(&pgproto3.ParameterStatus{
		Name: "arrow_flight_sql.spool_limit", Value: strconv.Itoa(p.server.SpoolLimit),
	})
	p.wire.Send(&pgproto3.ParameterStatus{
		Name: "arrow_flight_sql.session_timeout", Value: strconv.Itoa(p.server.SessionTimeout),
	})
	p.wire.Send(&pgproto3.ParameterStatus{Name: "temp_file_limit", Value: "-1"})
	p.wire.Send(&pgproto3.ParameterStatus{Name: "log_temp_files", Value: "-1"})
	p.wire.Send(&pgproto3.BackendKeyData{ProcessID: pid, SecretKey: make([]byte, 4)})
	p.ready(nil)

	// After an error, the messages up to Sync are skipped.
	var failure error
	for {
		message, err := p.wire.Receive()
		if err != nil {
			return
		}
		switch message := message.(type) {
		case *pgproto3.Terminate:
			return
		case *pgproto3.Query:
			p.ready(p.execute(message.String))
		case *pgproto3.Sync:
			p.ready(failure)
			failure = nil
		default:
			if failure == nil {
				failure = p.handle(message)
			}
		}
	}
}

func (p *process) handle(message pgproto3.FrontendMessage) error {
	switch message := message.(type) {
	case *pgproto3.Parse:
		return p.parse(message.Name, message.Query)
	case *pgproto3.Bind:
		p.portal = p.statements[message.PreparedStatement]
		p.wire.Send(&pgproto3.BindComplete{})
	case *pgproto3.Flush:
		return p.wire.Flush()
	case *pgproto3.Execute:
		return p.execute(p.portal)
	}
	return nil
}

func (p *process) ready(failure error) {
	if failure != nil {
		p.wire.Send(&pgproto3.ErrorResponse{
			Severity: "ERROR", SeverityUnlocalized: "ERROR",
			Code: string(sqlstate.Of(failure)), Message: sqlstate.Message(failure),
		})
		p.uncommitted = nil
		if p.status == 'T' {
			p.status = 'E'
		}
	}
	if p.status == 'I' {
		p.server.commit(p.uncommitted)
		p.uncommitted = nil
	}
	p.wire.Send(&pgproto3.ReadyForQuery{TxStatus: p.status})
	_ = p.wire.Flush() // the next Receive fails too
}

func endsTransaction(sql string) bool { return sql == "COMMIT" || sql == "ROLLBACK" }

func (p *process) parse(name, sql string) error {
	request, subject, isRequest := strings.Cut(sql, " */ UNLISTEN ")
	_, defined := p.server.program(sql)
	switch {
	case p.status == 'E' && !endsTransaction(sql):
		return errInFailedTransaction
	case isRequest && strings.HasSuffix(request, "session state"):
		state := fmt.Appendf(nil, `{"wrote":%t,"locks":%t}`, len(p.uncommitted) > 0, p.locked)
		p.sendModuleMessage(frame.SessionStateTag, state...)
	case isRequest:
		p.describe(p.statements[subject])
	case defined || sql == "BEGIN" || endsTransaction(sql):
		p.statements[name] = sql
	default:
		return sqlstate.Errorf("42601", "%q is not defined", sql)
	}
	return nil
}

func (p *process) sendModuleMessage(tag byte, rest ...byte) {
	p.wire.Send(&pgproto3.CopyData{Data: append([]byte{tag}, rest...)})
}

func (p *process) describe(sql string) {
	const mayWrite, pureRead = 0, 1
	switch program, defined := p.server.program(sql); {
	case !defined:
		p.sendModuleMessage(frame.DescriptionTag, 0, mayWrite)
	case program.Pure:
		p.sendModuleMessage(frame.DescriptionTag, 1, pureRead)
	default:
		p.sendModuleMessage(frame.DescriptionTag, 1, mayWrite)
	}
}

func (p *process) execute(sql string) error {
	failed := p.status == 'E'
	switch {
	case sql == "ROLLBACK":
		p.status, p.uncommitted = 'I', nil
		return nil
	case sql == "COMMIT":
		p.status = 'I'
	case sql == "BEGIN" && !failed:
		p.status = 'T'
	case !failed:
		return p.run(sql)
	}
	if failed {
		return errInFailedTransaction
	}
	return nil
}

func (p *process) run(sql string) error {
	program, _ := p.server.program(sql)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p.running.Store(&cancel)
	defer p.running.Store(nil)
	p.stopped.Store(false)
	p.describe(sql)
	if err := program.Run(&Execution{ctx, p}); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}
