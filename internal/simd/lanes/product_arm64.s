#include "textflag.h"

// The masked product for NEON. A vector of 8 values is a pair of registers.

#define OUT R0
#define BASE R1
#define SHIFT R2
#define LEFT R3
#define RIGHT R4
#define MASKS R5
#define ROWS R6
#define STRIDE R7
#define ROW_STEP R8
#define TERM_STEP R9
#define MASK R10
#define TERM R11
#define CURSOR R12
#define ENTRY V30
#define ONES V31

#define CLEAR(lo, hi) VEOR lo.B16, lo.B16, lo.B16; VEOR hi.B16, hi.B16, hi.B16
#define LOAD(lo, hi) VLD1.P 32(CURSOR), [lo.S4, hi.S4]
#define STORE(lo, hi) VST1.P [lo.S4, hi.S4], 32(CURSOR)
#define ADD_TIMES(factor, lo, hi) LOAD(V28, V29); VFMLA factor.S4, V28.S4, lo.S4; VFMLA factor.S4, V29.S4, hi.S4
#define ADD_SHIFT(lo, hi) ADD_TIMES(ONES, lo, hi)
#define ADD_TERM(lo, hi) ADD_TIMES(ENTRY, lo, hi)

// EACHn applies OP to the first n pairs of sums.
#define EACH1(OP) OP(V0, V1)
#define EACH2(OP) EACH1(OP); OP(V2, V3)
#define EACH3(OP) EACH2(OP); OP(V4, V5)
#define EACH4(OP) EACH3(OP); OP(V6, V7)
#define EACH5(OP) EACH4(OP); OP(V8, V9)
#define EACH6(OP) EACH5(OP); OP(V10, V11)
#define EACH7(OP) EACH6(OP); OP(V12, V13)
#define EACH8(OP) EACH7(OP); OP(V14, V15)
#define EACH9(OP) EACH8(OP); OP(V16, V17)
#define EACH10(OP) EACH9(OP); OP(V18, V19)
#define EACH11(OP) EACH10(OP); OP(V20, V21)
#define EACH12(OP) EACH11(OP); OP(V22, V23)

#define STRIP(name, EACH) \
TEXT name(SB), NOSPLIT, $0-0; \
row: \
	MOVD.P 8(MASKS), MASK; \
	CBZ BASE, clear; \
	MOVD BASE, CURSOR; \
	EACH(LOAD); \
	ADD STRIDE, BASE; \
	B loaded; \
clear: \
	EACH(CLEAR); \
loaded: \
	CBZ SHIFT, shifted; \
	MOVD SHIFT, CURSOR; \
	EACH(ADD_SHIFT); \
shifted: \
	CBZ MASK, store; \
next: \
	RBIT MASK, TERM; \
	CLZ TERM, TERM; \
	MADD TERM_STEP, LEFT, TERM, CURSOR; \
	VLD1R (CURSOR), [ENTRY.S4]; \
	MADD STRIDE, RIGHT, TERM, CURSOR; \
	EACH(ADD_TERM); \
	SUB $1, MASK, TERM; \
	ANDS TERM, MASK; \
	BNE next; \
store: \
	MOVD OUT, CURSOR; \
	EACH(STORE); \
	ADD STRIDE, OUT; \
	ADD ROW_STEP, LEFT; \
	SUBS $1, ROWS; \
	BNE row; \
	RET

STRIP(strip1<>, EACH1)
STRIP(strip2<>, EACH2)
STRIP(strip3<>, EACH3)
STRIP(strip4<>, EACH4)
STRIP(strip5<>, EACH5)
STRIP(strip6<>, EACH6)
STRIP(strip7<>, EACH7)
STRIP(strip8<>, EACH8)
STRIP(strip9<>, EACH9)
STRIP(strip10<>, EACH10)
STRIP(strip11<>, EACH11)
STRIP(strip12<>, EACH12)

#define DISPATCH(n, name) CMP $n, R13; BNE 2(PC); B name(SB)

TEXT ·productNEON(SB), NOSPLIT, $0-73
	MOVD  out+0(FP), OUT
	MOVD  base+8(FP), BASE
	MOVD  shift+16(FP), SHIFT
	MOVD  a+24(FP), LEFT
	MOVD  b+32(FP), RIGHT
	MOVD  masks+40(FP), MASKS
	MOVD  rows+48(FP), ROWS
	MOVD  vectors+56(FP), R13
	MOVD  stride+64(FP), STRIDE
	MOVBU transposed+72(FP), R14
	MOVD  $0x3f800000, R15
	VDUP  R15, ONES.S4

	// A panel's rows are 320 bytes apart, and its columns 4.
	MOVD $320, R15
	MOVD $4, R16
	CMP  $0, R14
	CSEL EQ, R15, R16, ROW_STEP
	CSEL EQ, R16, R15, TERM_STEP
	DISPATCH(1, strip1<>)
	DISPATCH(2, strip2<>)
	DISPATCH(3, strip3<>)
	DISPATCH(4, strip4<>)
	DISPATCH(5, strip5<>)
	DISPATCH(6, strip6<>)
	DISPATCH(7, strip7<>)
	DISPATCH(8, strip8<>)
	DISPATCH(9, strip9<>)
	DISPATCH(10, strip10<>)
	DISPATCH(11, strip11<>)
	DISPATCH(12, strip12<>)
	RET
