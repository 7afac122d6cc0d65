package server

import (
	"context"
	"log"
	"runtime/debug"
	"slices"
	"time"

	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

var errStalled = status.Error(codes.Unavailable, "the client neither read nor wrote for arrow_flight_sql.stall_timeout")

type (
	callerKey struct{}
	abortKey  struct{}
)

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// makeAbortable runs as each call arrives. Only a context made here can wake a blocked Send or Recv.
func makeAbortable(ctx context.Context, _ *tap.Info) (context.Context, error) {
	// gRPC cancels the parent when the call ends.
	ctx, abort := context.WithCancelCause(ctx)
	return context.WithValue(ctx, abortKey{}, abort), nil
}

// authenticatedService is Flight's service with every method registered as a stream. On the wire
// that changes nothing, but gRPC reads a unary request whole before any interceptor can refuse it,
// and a stranger must not get to send 256 MiB.
func (s *Server) authenticatedService() *grpc.ServiceDesc {
	service := flightpb.FlightService_ServiceDesc
	service.Streams = slices.Clone(service.Streams)
	for _, method := range service.Methods {
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: method.MethodName, Handler: unaryAsStream(method.Handler)})
	}
	service.Methods = nil
	for i, method := range service.Streams {
		service.Streams[i].Handler = s.guard(method.Handler, method.StreamName == "Handshake")
	}
	return &service
}

func unaryAsStream(handle grpc.MethodHandler) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		response, err := handle(service, stream.Context(), stream.RecvMsg, nil)
		if err != nil {
			return err
		}
		return stream.SendMsg(response)
	}
}

// guard is what every call passes through.
func (s *Server) guard(handle grpc.StreamHandler, isHandshake bool) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) (err error) {
		var from caller
		defer func() {
			if cause := recover(); cause != nil {
				log.Printf("warning: a call panicked: %v\n%s", cause, debug.Stack())
				err = status.Error(codes.Internal, "the gateway could not handle the call; see the server log")
				if from.Session != nil {
					// Its backend may be in mid-reply.
					from.End(err)
				}
			}
			err = toStatus(err)
		}()
		if from, err = s.authenticate(stream, isHandshake); err != nil {
			return err
		}
		from.Enter()
		defer from.Leave()
		return handle(service, &call{
			ServerStream: stream,
			ctx:          context.WithValue(stream.Context(), callerKey{}, from),
			stallTimeout: s.config.Load().StallTimeout.Duration(),
		})
	}
}

// call is a stream that gives up on a client that makes it wait too long. Such a client would
// otherwise hold its locks and its snapshot for ever.
type call struct {
	grpc.ServerStream
	ctx          context.Context
	stallTimeout time.Duration
}

func (c *call) Context() context.Context  { return c.ctx }
func (c *call) SendMsg(message any) error { return c.watch(c.ServerStream.SendMsg, message) }
func (c *call) RecvMsg(message any) error { return c.watch(c.ServerStream.RecvMsg, message) }

func (c *call) watch(transfer func(any) error, message any) error {
	if c.stallTimeout > 0 {
		defer time.AfterFunc(c.stallTimeout, c.abandon).Stop()
	}
	return transfer(message)
}

func (c *call) abandon() {
	from := callerOf(c.ctx)
	log.Printf("ending the session of %s: %s", from, status.Convert(errStalled).Message())
	from.End(errStalled)
	c.ctx.Value(abortKey{}).(context.CancelCauseFunc)(errStalled)
}
