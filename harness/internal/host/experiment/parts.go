package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
)

// addParts gives a draft the workloads, cases and clients of every part.
func addParts(ctx context.Context, draft *results.Plan, parts []Request, reference Reference) error {
	bare := *draft
	for i, part := range parts {
		drafted, err := draftPart(ctx, bare, part, reference)
		if err == nil {
			err = merge(draft, drafted)
		}
		if err != nil && len(parts) > 1 {
			return fmt.Errorf("part %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	draft.Cases = slices.Concat(Datasets(*draft)...)
	for i, c := range draft.Cases {
		if c.Rounds == draft.Rounds {
			draft.Cases[i].Rounds = 0
		}
	}
	unused := func(w results.Workload) bool { return len(casesOf(draft.Cases, w.Name)) == 0 }
	draft.Workloads = slices.DeleteFunc(draft.Workloads, unused)
	return nil
}

func draftPart(ctx context.Context, draft results.Plan, part Request, reference Reference) (results.Plan, error) {
	err := chooseCases(ctx, &draft, part, reference)
	if err == nil {
		err = chooseClients(&draft, part, reference)
	}
	if err == nil && len(draft.Cases) == 0 {
		err = errors.New("none of these clients serves these workloads: change -clients or -workloads")
	}
	for i, c := range draft.Cases {
		draft.Cases[i].Rounds = cmp.Or(part.Rounds, c.Rounds, draft.Rounds)
	}
	return draft, err
}

// merge adds a part to a draft. A case that both have gets the clients of both, and the greater number of rounds.
func merge(draft *results.Plan, part results.Plan) error {
	for _, w := range part.Workloads {
		if err := addWorkload(draft, w); err != nil {
			return err
		}
	}
	for _, client := range part.Clients {
		i := slices.IndexFunc(draft.Clients, func(other results.Client) bool { return other.Name == client.Name })
		switch {
		case i < 0:
			draft.Clients = append(draft.Clients, client)
		case draft.Clients[i].Folder != client.Folder || draft.Clients[i].Image != client.Image:
			return fmt.Errorf("two clients are named %q: rename one", client.Name)
		}
	}
	// The user's clients follow the catalogue's.
	names := distinct(draft.Clients, func(client results.Client) string { return client.Name })
	order := slices.Concat(ClientNames(), names)
	inOrder := func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) }
	slices.SortFunc(draft.Clients, func(a, b results.Client) int { return inOrder(a.Name, b.Name) })

	earlier := draft.Cases
	for _, c := range part.Cases {
		if i := slices.IndexFunc(earlier, func(other results.Case) bool { return other.ID() == c.ID() }); i < 0 {
			draft.Cases = append(draft.Cases, c)
		} else {
			both := slices.Concat(draft.Cases[i].Clients, c.Clients)
			draft.Cases[i].Clients = slices.Compact(slices.SortedFunc(slices.Values(both), inOrder))
			draft.Cases[i].ClientsNamed = draft.Cases[i].ClientsNamed || c.ClientsNamed
			draft.Cases[i].Rounds = max(draft.Cases[i].Rounds, c.Rounds)
		}
	}
	skipped := slices.Concat(draft.Skipped, part.Skipped)
	draft.Skipped = distinct(skipped, func(skip results.Skip) results.Skip { return skip })
	return nil
}
