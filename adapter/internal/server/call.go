package server

import (
	"context"
	"log"
	"runtime/debug"
	"slices"

	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// authenticatedService is Flight's service with every method registered as a stream. On the wire
// that changes nothing, but gRPC reads a unary request whole before any interceptor can refuse it,
// and a stranger must not get to send 256 MiB.
func (s *Server) authenticatedService() *grpc.ServiceDesc {
	service := flightpb.FlightService_ServiceDesc
	service.Streams = slices.Clone(service.Streams)
	for _, method := range service.Methods {
		service.Streams = append(
			service.Streams,
			grpc.StreamDesc{StreamName: method.MethodName, Handler: unaryAsStream(method.Handler)},
		)
	}
	service.Methods = nil
	for i, method := range service.Streams {
		service.Streams[i].Handler = s.guard(method.Handler, method.StreamName)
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
func (s *Server) guard(handle grpc.StreamHandler, method string) grpc.StreamHandler {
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
		if from, err = s.authenticate(stream, method == "Handshake"); err != nil {
			return err
		}
		from.Enter()
		defer from.Leave()
		if method == "DoPut" {
			stallTimeout := s.config.Load().StallTimeout.Duration()
			watched := &watchedUpload{ServerStream: stream, from: from.Session, stallTimeout: stallTimeout}
			stream, from.upload = watched, watched
		}
		return handle(service, call{stream, context.WithValue(stream.Context(), callerKey{}, from)})
	}
}

// call is a stream that knows its caller.
type call struct {
	grpc.ServerStream
	ctx context.Context
}

func (c call) Context() context.Context { return c.ctx }
