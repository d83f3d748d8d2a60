//! What the firmware needs of a SAM4S: the watchdog, the clocks, the flash mode, port A and UART0.
//!
//! As on the STM32, a step of the set-up that is missing or wrong is an error that names it, where silicon would
//! ignore a write, reset, or stay silent. So is a setting under which the cycle counts would be wrong.

use crate::peripherals::{Board, Fault, Reading, require};

const PMC_PCER0: u32 = 0x400E_0410;
const PMC_PCDR0: u32 = 0x400E_0414;
const PMC_PCSR0: u32 = 0x400E_0418;
const CKGR_MOR: u32 = 0x400E_0420;
const PMC_MCKR: u32 = 0x400E_0430;
const PMC_SR: u32 = 0x400E_0468;
const UART_CR: u32 = 0x400E_0600;
const UART_MR: u32 = 0x400E_0604;
const UART_SR: u32 = 0x400E_0614;
const UART_RHR: u32 = 0x400E_0618;
const UART_THR: u32 = 0x400E_061C;
const UART_BRGR: u32 = 0x400E_0620;
const CHIPID_CIDR: u32 = 0x400E_0740;
const EEFC_FMR: u32 = 0x400E_0A00;
const PIO_PER: u32 = 0x400E_0E00;
const PIO_PDR: u32 = 0x400E_0E04;
const PIO_OER: u32 = 0x400E_0E10;
const PIO_ODR: u32 = 0x400E_0E14;
const PIO_SODR: u32 = 0x400E_0E30;
const PIO_CODR: u32 = 0x400E_0E34;
const PIO_PUDR: u32 = 0x400E_0E60;
const PIO_PUER: u32 = 0x400E_0E64;
const PIO_ABCDSR1: u32 = 0x400E_0E70;
const PIO_ABCDSR2: u32 = 0x400E_0E74;
const WDT_MR: u32 = 0x400E_1454;
const CPACR: u32 = 0xE000_ED88;

/// The peripherals that need a clock: the first and the last register, the bit in PMC_PCER0, and the name.
const CLOCKED: [(u32, u32, u32, &str); 2] =
    [(UART_CR, UART_BRGR, 8, "UART0"), (PIO_PER, PIO_ABCDSR2, 11, "PIOA")];

const SAM4S2A: u32 = 0x288B_07E0;
const WATCHDOG_AT_RESET: u32 = 0x3FFF_2FFF;
const WATCHDOG_OFF: u32 = 1 << 15;
const KEY_BITS: u32 = 0xFF << 16;
const KEY: u32 = 0x37 << 16;
const CRYSTAL_ON: u32 = 1;
const BYPASS: u32 = 1 << 1;
const RC_ON: u32 = 1 << 3;
const SELECT_EXTERNAL: u32 = 1 << 24;
const MAIN_CLOCK_UNDIVIDED: u32 = 1;
/// A clock is selected and ready at once.
const CLOCKS_READY: u32 = 1 << 16 | 1 << 3;
const WAIT_STATES: u32 = 0xF << 8;
const LOOP_OPTIMIZATION: u32 = 1 << 26;
const NO_PARITY: u32 = 0x800;
/// 7,372,800 Hz over 16 times 230,400 baud.
const BAUD_DIVISOR: u32 = 2;
const RECEIVED: u32 = 1;
/// Sending takes no time, so the transmitter is always both ready and empty.
const READY_AND_EMPTY: u32 = 1 << 1 | 1 << 9;

/// A direction of the UART.
struct Direction {
    name: &'static str,
    pin: u32,
    /// The bit of UART_CR that turns it on.
    enable: u32,
    /// The bits that reset it or turn it off.
    disable: u32,
}

const RECEIVING: Direction = Direction { name: "receiver", pin: 9, enable: 1 << 4, disable: 1 << 2 | 1 << 5 };
const SENDING: Direction =
    Direction { name: "transmitter", pin: 10, enable: 1 << 6, disable: 1 << 3 | 1 << 7 };

#[derive(Clone, Default)]
pub struct Sam4s {
    trigger_pin: u32,
    /// It can be written once after a reset.
    watchdog: Option<u32>,
    oscillators: u32,
    master_clock: u32,
    clocks: u32,
    flash_mode: u32,
    /// The pins that a peripheral has, and not the port.
    handed_over: u32,
    /// For each pin, the two bits that choose among its peripherals A to D.
    functions: [u32; 2],
    outputs: u32,
    levels: u32,
    /// The enable bits of the directions that are on.
    uart_on: u32,
    uart_mode: u32,
    baud_divisor: u32,
}

impl Sam4s {
    pub fn new(trigger_pin: u32) -> Result<Self, String> {
        if trigger_pin > 31 {
            return Err(format!("port A has pins 0 to 31, so the trigger cannot be pin {trigger_pin}"));
        }
        Ok(Self {
            trigger_pin,
            oscillators: RC_ON,
            master_clock: MAIN_CLOCK_UNDIVIDED,
            flash_mode: LOOP_OPTIMIZATION,
            ..Self::default()
        })
    }

    fn check_access(&self, address: u32, size: u32) -> Result<(), Fault> {
        require(address != CPACR, || "CPACR is used, and the SAM4S has no FPU".into())?;
        for (first, last, bit, name) in CLOCKED {
            require(!(first..=last).contains(&address) || self.clocks >> bit & 1 == 1, || {
                format!("{name} is used before its clock is on")
            })?;
        }
        let is_register = (PMC_PCER0..WDT_MR + 4).contains(&address);
        require(!is_register || (size == 4 && address.is_multiple_of(4)), || {
            format!("the register at {address:#x} takes only whole words")
        })
    }

    fn check_uart(&self, &Direction { name, pin, enable, .. }: &Direction) -> Result<(), Fault> {
        let unless = |holds, problem: &str| require(holds, || format!("UART0 is used while {problem}"));
        let watchdog = self.watchdog.unwrap_or(WATCHDOG_AT_RESET);
        unless(watchdog & WATCHDOG_OFF != 0, "the watchdog is running, and would reset the chip")?;
        unless(
            self.oscillators & SELECT_EXTERNAL != 0,
            "the chip runs on its own oscillator, not on the scope's clock",
        )?;
        unless(
            self.master_clock == MAIN_CLOCK_UNDIVIDED,
            "the master clock is not the undivided main clock",
        )?;
        unless(
            self.flash_mode & LOOP_OPTIMIZATION == 0,
            "the flash's loop optimization is on, which is not modelled and misaligns traces",
        )?;
        require(self.uart_on & enable != 0, || format!("UART0 is used while its {name} is off"))?;
        unless(self.uart_mode == NO_PARITY, "it is not set to no parity")?;
        unless(self.baud_divisor == BAUD_DIVISOR, "its baud rate is not 230400")?;
        let with_function_a = self.handed_over & !(self.functions[0] | self.functions[1]);
        require(with_function_a >> pin & 1 == 1, || {
            format!("UART0 is used while PA{pin} is not given to peripheral A")
        })
    }

    fn set_oscillators(&mut self, value: u32) -> Result<(), Fault> {
        require(value & KEY_BITS == KEY, || "a write to CKGR_MOR lacks the key 0x37, and is ignored".into())?;
        require(value & CRYSTAL_ON == 0, || "the crystal oscillator is on, and the board has none".into())?;
        let in_use = |mode: u32| if mode & SELECT_EXTERNAL == 0 { RC_ON } else { BYPASS };
        require(value & SELECT_EXTERNAL == 0 || value & BYPASS != 0, || {
            "the external clock is selected without the bypass that lets it in".into()
        })?;
        let needed = in_use(self.oscillators) | in_use(value);
        require(value & needed == needed, || "this stops the oscillator that is in use".into())?;
        self.oscillators = value & !KEY_BITS;
        Ok(())
    }

    fn control_uart(&mut self, command: u32) {
        for Direction { enable, disable, .. } in [RECEIVING, SENDING] {
            self.uart_on |= command & enable;
            if command & disable != 0 {
                self.uart_on &= !enable;
            }
        }
    }
}

impl Board for Sam4s {
    fn read(&self, address: u32, size: u32) -> Result<Reading, Fault> {
        self.check_access(address, size)?;
        Ok(Reading::Word(match address {
            UART_SR => {
                // Firmware that waits here for a byte that cannot come is told why.
                self.check_uart(&SENDING).or_else(|_| self.check_uart(&RECEIVING))?;
                return Ok(Reading::Status { idle: READY_AND_EMPTY, received: RECEIVED });
            }
            UART_RHR => return self.check_uart(&RECEIVING).map(|()| Reading::Byte),
            UART_MR => self.uart_mode,
            UART_BRGR => self.baud_divisor,
            WDT_MR => self.watchdog.unwrap_or(WATCHDOG_AT_RESET),
            CKGR_MOR => self.oscillators,
            PMC_MCKR => self.master_clock,
            PMC_PCSR0 => self.clocks,
            PMC_SR => CLOCKS_READY,
            EEFC_FMR => self.flash_mode,
            PIO_ABCDSR1 => self.functions[0],
            PIO_ABCDSR2 => self.functions[1],
            CHIPID_CIDR => SAM4S2A,
            _ => return Err(Fault::Unmapped),
        }))
    }

    fn sends(&self, address: u32, size: u32) -> Result<bool, Fault> {
        self.check_access(address, size)?;
        if address == UART_THR { self.check_uart(&SENDING).map(|()| true) } else { Ok(false) }
    }

    fn write(&mut self, address: u32, _size: u32, value: u32) -> Result<(), Fault> {
        match address {
            WDT_MR => {
                require(self.watchdog.is_none(), || "WDT_MR can be written only once after a reset".into())?;
                self.watchdog = Some(value);
            }
            CKGR_MOR => self.set_oscillators(value)?,
            PMC_MCKR => {
                require(value & 0b10 == 0, || "the PLL is not modelled".into())?;
                self.master_clock = value;
            }
            PMC_PCER0 => self.clocks |= value,
            PMC_PCDR0 => self.clocks &= !value,
            EEFC_FMR => {
                require(value & WAIT_STATES == 0, || "flash wait states are not modelled".into())?;
                self.flash_mode = value;
            }
            PIO_PER => self.handed_over &= !value,
            PIO_PDR => self.handed_over |= value,
            PIO_OER => self.outputs |= value,
            PIO_ODR => self.outputs &= !value,
            PIO_SODR => self.levels |= value,
            PIO_CODR => self.levels &= !value,
            // The scope drives the line that the pull-up would hold.
            PIO_PUDR | PIO_PUER => {}
            PIO_ABCDSR1 => self.functions[0] = value,
            PIO_ABCDSR2 => self.functions[1] = value,
            UART_CR => self.control_uart(value),
            UART_MR => self.uart_mode = value,
            UART_BRGR => self.baud_divisor = value,
            _ => return Err(Fault::Unmapped),
        }
        Ok(())
    }

    fn trigger_is_high(&self) -> bool {
        (self.levels & self.outputs & !self.handed_over) >> self.trigger_pin & 1 == 1
    }
}
