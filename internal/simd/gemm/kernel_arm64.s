#include "go_asm.h"
#include "textflag.h"

// The kernels keep a tile of 6 rows and 16 columns in V8 to V31. V0 to V3 hold
// 16 values of an operand, V4 and V5 one value in every lane, and V7 zero.
#define T      R0
#define COLUMN R1
#define NEXT   R2 // the next offset in aCols, or in aRows or cRows
#define LEFT   R3
#define PANEL  R4
#define BASE   R5
#define AT     R6

// EACH_ROW hands a macro each row's pointer into a, a spare vector, and the
// row's results, both by name and by the number of the first.
#define EACH_ROW(DO) \
	DO(R8, V4, V8, V9, V10, V11, 8);      \
	DO(R9, V5, V12, V13, V14, V15, 12);   \
	DO(R10, V4, V16, V17, V18, V19, 16);  \
	DO(R11, V5, V20, V21, V22, V23, 20);  \
	DO(R12, V4, V24, V25, V26, V27, 24);  \
	DO(R13, V5, V28, V29, V30, V31, 28)

// The assembler lacks FMAX on vectors. This is FMAX Vd.4S, Vd.4S, Vm.4S.
#define FMAX(m, d) WORD $(0x4e20f400 | (m)<<16 | (d)<<5 | (d))

#define NEXT_ROW(to) MOVD.P 8(NEXT), to; ADD to<<2, BASE, to

#define FIND(row, x, c0, c1, c2, c3, n)   NEXT_ROW(row)
#define BIAS(row, x, c0, c1, c2, c3, n)   VLD1 (AT), [c0.S4, c1.S4, c2.S4, c3.S4]
#define RESUME(row, x, c0, c1, c2, c3, n) NEXT_ROW(AT); VLD1 (AT), [c0.S4, c1.S4, c2.S4, c3.S4]
#define STORE(row, x, c0, c1, c2, c3, n)  NEXT_ROW(AT); VST1 [c0.S4, c1.S4, c2.S4, c3.S4], (AT)
#define RELU(row, x, c0, c1, c2, c3, n)   FMAX(7, n); FMAX(7, n+1); FMAX(7, n+2); FMAX(7, n+3)

// BEGIN loads the starting values and opens the loop over k, which FINISH closes.
#define BEGIN \
	MOVD   tile_bias(T), AT;      \
	CBZ    AT, resume;            \
	EACH_ROW(BIAS);               \
	JMP    started;               \
resume:                               \
	MOVD   tile_c(T), BASE;       \
	MOVD   tile_cRows(T), NEXT;   \
	EACH_ROW(RESUME);             \
started:                              \
	MOVD   tile_a(T), BASE;       \
	MOVD   tile_aRows(T), NEXT;   \
	EACH_ROW(FIND);               \
	MOVD   tile_b(T), PANEL;      \
	MOVD   tile_aCols(T), NEXT;   \
	MOVD   tile_aCols+8(T), LEFT; \
loop:                                 \
	MOVD.P 8(NEXT), COLUMN;       \
	LSL    $2, COLUMN

#define FINISH \
	SUB   $1, LEFT;                \
	CBNZ  LEFT, loop;              \
	MOVBU tile_relu(T), AT;        \
	CBZ   AT, store;               \
	VEOR  V7.B16, V7.B16, V7.B16;  \
	EACH_ROW(RELU);                \
store:                                 \
	MOVD  tile_c(T), BASE;         \
	MOVD  tile_cRows(T), NEXT;     \
	EACH_ROW(STORE);               \
	RET

#define ADD_PRODUCTS(x, c0, c1, c2, c3) \
	VFMLA x.S4, V0.S4, c0.S4; \
	VFMLA x.S4, V1.S4, c1.S4; \
	VFMLA x.S4, V2.S4, c2.S4; \
	VFMLA x.S4, V3.S4, c3.S4

#define LOAD_RUN(row) ADD COLUMN, row, AT; VLD1 (AT), [V0.S4, V1.S4, V2.S4, V3.S4]

#define MUL_ROW(row, x, c0, c1, c2, c3, n) ADD COLUMN, row, AT; VLD1R (AT), [x.S4]; ADD_PRODUCTS(x, c0, c1, c2, c3)
#define SUM_ROW(row, x, c0, c1, c2, c3, n) LOAD_RUN(row); ADD_PRODUCTS(V4, c0, c1, c2, c3)
#define MAX_ROW(row, x, c0, c1, c2, c3, n) LOAD_RUN(row); FMAX(0, n); FMAX(1, n+1); FMAX(2, n+2); FMAX(3, n+3)

// func mulNEON(t *tile)
TEXT ·mulNEON(SB), NOSPLIT, $0-8
	MOVD   t+0(FP), T
	BEGIN
	VLD1.P 64(PANEL), [V0.S4, V1.S4, V2.S4, V3.S4]
	EACH_ROW(MUL_ROW)
	FINISH

// func sumNEON(t *tile)
TEXT ·sumNEON(SB), NOSPLIT, $0-8
	MOVD    t+0(FP), T
	BEGIN
	VLD1R.P 4(PANEL), [V4.S4]
	EACH_ROW(SUM_ROW)
	FINISH

// func maxNEON(t *tile)
TEXT ·maxNEON(SB), NOSPLIT, $0-8
	MOVD t+0(FP), T
	BEGIN
	EACH_ROW(MAX_ROW)
	FINISH
