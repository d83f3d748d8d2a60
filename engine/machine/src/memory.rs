//! Loads and stores of 1, 2 or 4 bytes, little-endian. Alignment is the core's to check.

use crate::power::Buses;
use crate::ram::mask;
use crate::{Core, Dependence, Kind, Machine, Observer, Step, Stop, Word};

impl<C: Core, W: Word, O: Observer> Machine<C, W, O> {
    /// Loads from RAM, flash or a peripheral, without extending the sign, and drives the memory buses.
    /// The address may differ by lane.
    #[inline(always)]
    pub fn load(&mut self, address: W, size: u32) -> Step<W> {
        if address.is_uniform() && address.secret_bits() == 0 {
            return self.load_at(address.first(), size);
        }
        W::outlined(
            #[inline(always)]
            move || self.gather(address, size),
        )
    }

    /// [`Machine::load`] from an address that all lanes share.
    #[inline(always)]
    pub fn load_at(&mut self, address: u32, size: u32) -> Step<W> {
        let value = match self.ram.read_quickly(address, size) {
            Some(value) => value,
            None => W::outlined(
                #[inline(always)]
                || self.load_slowly(address, size),
            )?,
        };
        self.touch(address, size);
        self.load_bus(W::splat(address), value);
        self.show_ram_word(address);
        Ok(value)
    }

    /// Stores the low `size` bytes of `value`, and drives the memory buses. The address may differ by lane.
    #[inline(always)]
    pub fn store(&mut self, address: W, size: u32, value: W) -> Step {
        if address.is_uniform() {
            self.depends(address, Dependence::Address);
            return self.store_at(address.first(), size, value);
        }
        W::outlined(
            #[inline(always)]
            move || self.scatter(address, size, value & mask(size)),
        )
    }

    /// [`Machine::store`] to an address that all lanes share.
    #[inline(always)]
    pub fn store_at(&mut self, address: u32, size: u32, value: W) -> Step {
        let value = self.declassify(address, value & mask(size));
        self.touch(address, size);
        self.store_bus(W::splat(address), value);
        if O::SEES_ALL
            && let Some(old) = self.read_ram(address, size)
        {
            self.buses.cell(old ^ value);
        }
        if self.ram.write_quickly(address, size, value).is_none() {
            let machine = &mut *self;
            W::outlined(
                #[inline(always)]
                move || machine.store_slowly(address, size, value),
            )?;
        }
        self.show_ram_word(address);
        Ok(())
    }

    /// Loads from flash, for a core on which that has addresses of its own.
    pub fn load_flash(&mut self, address: W, size: u32) -> Step<W> {
        self.depends(address, Dependence::Address);
        if (0..W::LANES).any(|lane| self.flash.read(address.lane(lane), size).is_none()) {
            let address = self.uniform(address, Dependence::Address)?;
            return Err(self.unmapped("read", address));
        }
        if W::TAINTED {
            self.log.accessed = Some(address.first());
        }
        let value = W::zip([address], |[address]| self.flash.read(address, size).unwrap_or(0));
        self.load_bus(address, value);
        Ok(value & mask(size))
    }

    /// Reads RAM or flash with no effect on anything.
    #[inline(always)]
    pub fn peek(&self, address: u32, size: u32) -> Option<W> {
        match self.ram.read(address, size) {
            None if !C::HARVARD => Some(W::splat(self.flash.read(address, size)?)),
            value => value,
        }
    }

    /// The error for an access (`"read"` or `"write"`) that nothing answers.
    #[cold]
    pub fn unmapped(&mut self, access: &str, address: u32) -> Stop {
        self.fail(Kind::Unmapped, format_args!("a {access} of the unmapped address {address:#x}"))
    }

    #[inline(always)]
    fn load_slowly(&mut self, address: u32, size: u32) -> Step<W> {
        match self.peek(address, size) {
            Some(value) => Ok(value),
            None if self.mac.register.contains(&address) => Ok(W::splat(self.mac.read(address))),
            None => {
                let read = self.read_peripheral(address, size);
                Ok(self.excused(read, W::splat(0))? & mask(size))
            }
        }
    }

    #[inline(always)]
    fn store_slowly(&mut self, address: u32, size: u32, value: W) -> Step {
        if self.ram.write(address, size, value).is_some() {
            return Ok(());
        }
        if !C::HARVARD && self.flash.holds(address) {
            return Err(self.fail(Kind::Unmapped, format_args!("a write to program memory at {address:#x}")));
        }
        if self.mac.register.contains(&address) {
            return self.write_mode(address, value);
        }
        let written = self.write_peripheral(address, size, value);
        self.excused(written, ())
    }

    #[inline(always)]
    fn gather(&mut self, address: W, size: u32) -> Step<W> {
        self.depends(address, Dependence::Address);
        let secret = if address.secret_bits() == 0 { 0 } else { mask(size) };
        let mut lanes = [0; 32];
        for (lane, value) in lanes.iter_mut().enumerate().take(W::LANES) {
            let Some(word) = self.peek(address.lane(lane), size) else {
                // A peripheral, or nothing: lanes cannot go there apart.
                let address = self.uniform(address.with_secret_bits(0), Dependence::Address)?;
                return Ok(self.load_at(address, size)?.with_secret_bits(secret));
            };
            *value = word.lane(lane);
        }
        let value = W::from_fn(|lane| lanes[lane]).with_secret_bits(secret);
        self.touch(address.first(), size);
        self.load_bus(address, value);
        if O::SEES_ALL {
            let in_ram = W::zip([address], |[address]| self.ram.holds(address, size).into());
            if self.uniform(in_ram, Dependence::Address)? == 1 {
                self.show_ram_words(address);
            }
        }
        Ok(value)
    }

    #[inline(always)]
    fn scatter(&mut self, address: W, size: u32, value: W) -> Step {
        if O::SEES_ALL {
            self.buses.cell(self.ram.read_by_lane(address, size) ^ value);
        }
        for lane in 0..W::LANES {
            let place = address.lane(lane);
            let Some(old) = self.ram.read(place, size) else {
                return self.uniform(address, Dependence::Address).map(drop);
            };
            self.ram.write(place, size, (address ^ place).is_zero().select(value, old));
        }
        self.store_bus(address, value);
        if O::SEES_ALL {
            self.show_ram_words(address);
        }
        Ok(())
    }

    #[inline(always)]
    fn read_ram(&self, address: u32, size: u32) -> Option<W> {
        match self.ram.read_quickly(address, size) {
            Some(value) => Some(value),
            None => W::outlined(
                #[inline(always)]
                || self.ram.read(address, size),
            ),
        }
    }

    /// Shows the observer the whole word in which an access starts, if that is in RAM.
    #[inline(always)]
    fn show_ram_word(&mut self, address: u32) {
        if O::SEES_ALL
            && let Some(word) = self.read_ram(address & !(C::RAM_WORD - 1), C::RAM_WORD)
        {
            self.buses.ram_word(word);
        }
    }

    /// The same for addresses that differ by lane, and are all in RAM.
    #[inline(always)]
    fn show_ram_words(&mut self, address: W) {
        self.buses.ram_word(self.ram.read_by_lane(address & !(C::RAM_WORD - 1), C::RAM_WORD));
    }
}
