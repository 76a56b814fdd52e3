package serve

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/files/table"
	"example.org/tunereg/internal/learn"
)

// maxCellCount bounds rows × columns, which sparse rows make quadratic in a request's length.
const maxCellCount = 50_000_000

type learnRequest struct {
	Rows           []jsonObject      `json:"rows"`
	Columns        []string          `json:"columns"`
	ValidationLoss string            `json:"validation_loss"`
	TrainingLoss   string            `json:"training_loss"`
	Bounds         map[string]string `json:"bounds"`
}

type learnReply struct {
	learn.Summary
	Notes []string `json:"notes,omitempty"`
}

// handleLearn passes the rows through the learn command's CSV parser, so that both
// classify the columns identically.
func handleLearn(request learnRequest) (learnReply, error) {
	if len(request.Rows) == 0 {
		return learnReply{}, errors.New("rows is empty")
	}
	header := listColumnNames(request.Rows)
	if len(header)*len(request.Rows) > maxCellCount {
		return learnReply{}, fmt.Errorf("rows has %d rows and %d columns, and the limit is %d cells",
			len(request.Rows), len(header), maxCellCount)
	}
	file, err := encodeCSV(header, request.Rows)
	if err != nil {
		return learnReply{}, err
	}
	runs, err := learn.ParseRuns(file, "the runs as a table", learn.Columns{
		ValidationLoss: cmp.Or(request.ValidationLoss, "validation_loss"),
		TrainingLoss:   cmp.Or(request.TrainingLoss, "training_loss"),
		Features:       request.Columns,
	})
	if _, isAmbiguous := errors.AsType[*learn.DoubtError](err); isAmbiguous {
		return learnReply{}, fmt.Errorf("%w; list the features in columns", err)
	} else if err != nil {
		return learnReply{}, err
	}

	var entries []string
	for name, bound := range request.Bounds {
		entries = append(entries, name+"="+bound)
	}
	bounds, err := learn.ParseBounds(entries, runs.Features)
	if err != nil {
		return learnReply{}, fmt.Errorf("bounds: %w", err)
	}

	// The client looks λ up by its own column names, not by their normalized keys.
	for _, name := range header {
		if j := slices.Index(runs.Features, table.NormalizeName(name)); j >= 0 {
			runs.Features[j] = name
		}
	}
	result, err := learn.Learn(runs, core.LearnOptions{Bounds: bounds})
	if err != nil {
		return learnReply{}, err
	}
	return learnReply{Summary: result.Summary(), Notes: runs.Notes}, nil
}

func listColumnNames(rows []jsonObject) []string {
	all := jsonObject{}
	for _, row := range rows {
		maps.Copy(all, row)
	}
	return slices.Sorted(maps.Keys(all))
}

func encodeCSV(header []string, rows []jsonObject) (*bytes.Buffer, error) {
	records := [][]string{header}
	for _, row := range rows {
		record := make([]string, len(header))
		for j, name := range header {
			// A row of empty cells would be skipped.
			record[j] = cmp.Or(unquoteValue(row[name]), "NA")
		}
		records = append(records, record)
	}
	var file bytes.Buffer
	return &file, csv.NewWriter(&file).WriteAll(records)
}
